// The page's state: its view, filters and selection. All of it is in the URL's hash, so that a reload and Back keep it.
import { useEffect, useState } from "preact/hooks";

export const VIEWS = ["timeline", "hot-spots", "keys", "effects"] as const;
export type View = (typeof VIEWS)[number];

type Field =
  | "scope"
  // The timeline's filters, its page, and the selected event.
  | "agent"
  | "only"
  | "from"
  | "event"
  // The period of the hot spots.
  | "period"
  // The filters of the keys, their page, the selected key, and the page of its versions.
  | "prefix"
  | "query"
  | "mode"
  | "after"
  | "key"
  | "before"
  // The open preview: of an undo of an agent or a commit, or of a restore of the selected key's version.
  | "undo_agent"
  | "undo_since"
  | "undo_op"
  | "readers"
  | "restore";

export type Route = { readonly view: View } & { readonly [Name in Field]?: string | undefined };

export function currentRoute(): Route {
  const fields = Object.fromEntries([...new URLSearchParams(location.hash.slice(1))].filter(([, text]) => text !== ""));
  return { ...fields, view: VIEWS.find((view) => view === fields.view) ?? "timeline" };
}

function toHash(route: Route): string {
  const fields = Object.entries(route).filter((field): field is [string, string] => Boolean(field[1]));
  return `#${new URLSearchParams(fields)}`;
}

/** The current hash, with some fields changed. A field that is undefined or empty is removed. */
export function currentHashWith(changes: Partial<Route>): string {
  return toHash({ ...currentRoute(), ...changes });
}

/** The hash of a view with none of the current filters or selection. Only the scope is kept. */
export function hashForView(route: Route): string {
  return toHash({ scope: currentRoute().scope, ...route });
}

/** With `replace`, the current entry of the browser's history is replaced, so Back skips it. */
export function navigate(hash: string, mode: "push" | "replace" = "push"): void {
  if (mode === "push") history.pushState(null, "", hash);
  else history.replaceState(null, "", hash);
  // Neither call fires this event by itself.
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const update = (): void => setRoute(currentRoute());
    addEventListener("hashchange", update);
    update();
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}
