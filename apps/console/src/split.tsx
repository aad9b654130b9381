// A list beside the details of its selected row. A narrow window shows one of the two at a time.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { navigate } from "./route.js";

const ROW_OFFSETS: Readonly<Record<string, number>> = { ArrowDown: 1, ArrowUp: -1 };

interface SplitProps {
  readonly list: ComponentChildren;
  /** Null while no row is selected. */
  readonly details: ComponentChildren | null;
  readonly placeholder: string;
  /** The link back to the list, with no row selected. */
  readonly listHref: string;
}

export function Split({ list, details, placeholder, listHref }: SplitProps): VNode {
  return (
    <div class={details === null ? "split" : "split has-details"}>
      <div class="panel list">{list}</div>
      <section class="panel details" aria-label="Details">
        {details !== null && (
          <a class="back" href={listHref}>
            ← Back to the list
          </a>
        )}
        {details ?? <p class="empty">{placeholder}</p>}
      </section>
    </div>
  );
}

/** The arrow keys select the next row or the one before. */
function selectWithArrows(event: KeyboardEvent): void {
  const offset = ROW_OFFSETS[event.key];
  if (offset === undefined || !(event.currentTarget instanceof HTMLAnchorElement)) return;
  const rows = [...document.querySelectorAll<HTMLAnchorElement>("a.row")];
  const next = rows[rows.indexOf(event.currentTarget) + offset];
  if (next === undefined) return;
  event.preventDefault();
  next.focus();
  navigate(next.hash, "replace");
}

/** Only one row of a list is a tab stop, so that one press of Tab leads from the list to the details. */
export function Row(props: {
  href: string;
  isSelected: boolean;
  isTabStop: boolean;
  children: ComponentChildren;
}): VNode {
  const { href, isSelected, isTabStop, children } = props;
  const link = useRef<HTMLAnchorElement>(null);
  useEffect(() => {
    if (isSelected) link.current?.scrollIntoView({ block: "nearest" });
  }, [isSelected]);
  return (
    <li>
      <a
        ref={link}
        class="row"
        href={href}
        aria-current={isSelected}
        tabIndex={isTabStop ? 0 : -1}
        onKeyDown={selectWithArrows}
      >
        {children}
      </a>
    </li>
  );
}
