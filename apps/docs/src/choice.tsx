import type { VNode } from "vue";
import "./playground.css";

export function valueIn(event: Event): string {
  return (event.target as HTMLInputElement).value;
}

/** A labelled menu. A value that is none of its options shows as `other`. */
export function Choice(props: {
  label: string;
  options: readonly string[];
  value: string;
  other?: string;
  choose(value: string): void;
}): VNode {
  return (
    <label>
      {props.label}
      <select aria-label={props.label} value={props.value} onChange={(event) => props.choose(valueIn(event))}>
        {!props.options.includes(props.value) && <option value={props.value}>{props.other}</option>}
        {props.options.map((option) => (
          <option key={option}>{option}</option>
        ))}
      </select>
    </label>
  );
}
