// The form controls that the playgrounds share.
import type { VNode } from "vue";
import "./playground.css";

/** The value of the input, text box or menu that an event came from. */
export function inputValue({ target }: Event): string {
  const hasValue =
    target instanceof HTMLInputElement || target instanceof HTMLTextAreaElement || target instanceof HTMLSelectElement;
  return hasValue ? target.value : "";
}

interface MenuProps<Option extends string> {
  label: string;
  options: readonly Option[];
  /** Undefined if none of the options applies. The menu then shows `placeholder`. */
  value: Option | undefined;
  placeholder?: string;
  /** The text of an option, if that is not the option itself. */
  describe?(option: Option): string;
  choose(option: Option): void;
}

export function Menu<Option extends string>(props: MenuProps<Option>): VNode {
  const onChange = (event: Event): void => {
    const chosen = props.options.find((option) => option === inputValue(event));
    if (chosen !== undefined) props.choose(chosen);
  };
  return (
    <label>
      {props.label}
      <select aria-label={props.label} value={props.value ?? ""} onChange={onChange}>
        {props.value === undefined && <option value="">{props.placeholder}</option>}
        {props.options.map((option) => (
          <option key={option} value={option}>
            {props.describe?.(option) ?? option}
          </option>
        ))}
      </select>
    </label>
  );
}

/** A button that stays focusable while it is disabled, so that the keyboard does not lose its place. */
export function Button({ label, isEnabled, press }: { label: string; isEnabled: boolean; press(): void }): VNode {
  return (
    <button type="button" aria-disabled={!isEnabled} onClick={() => isEnabled && press()}>
      {label}
    </button>
  );
}
