// Adds hooks to the text of a settings file and takes them out, leaving every other character as it is.
// jsonc-parser's own `modify` would reformat the neighbouring lines, and drop the comments beside what it removes.
import {
  createScanner,
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
  stripComments,
} from "jsonc-parser";
import { NoclobberError } from "../errors.js";

const BOM = "\uFEFF";

/** Parses with a space in place of a BOM, so that offsets stay true. */
function parseSettings(text: string): Node {
  return parseTree(text.replace(BOM, " ")) as Node;
}

/** Refuses a file that hooks cannot be added to safely. */
export function checkSettings(path: string, text: string, events: readonly string[]): void {
  const errors: ParseError[] = [];
  const root = parseTree(text.replace(BOM, " "), errors, { allowTrailingComma: true });
  const hooks = root && findNodeAtLocation(root, ["hooks"]);
  const nonListEvent = events.find(
    (event) => hooks && (findNodeAtLocation(hooks, [event])?.type ?? "array") !== "array",
  );
  let problem: string | undefined;
  if (errors[0])
    problem = `line ${text.slice(0, errors[0].offset).split("\n").length} is not valid JSON (${printParseErrorCode(errors[0].error)})`;
  else if (root?.type !== "object") problem = "it is not a JSON object";
  else if (hooks && hooks.type !== "object") problem = "hooks is not an object";
  else if (nonListEvent) problem = `hooks.${nonListEvent} is not a list`;
  if (problem)
    throw new NoclobberError(
      "invalid_settings",
      `Cannot edit ${path}: ${problem}. It was left as it is. Correct it, and try again.`,
    );
}

export function hasComments(text: string): boolean {
  return stripComments(text) !== text;
}

/** The position of the comma that follows a node, if one does. */
function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(node.offset + node.length);
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

/** Adds a value at the end of a list or, given a key, of an object. `indent` is one level of the file's indentation. */
function appendMember(text: string, indent: string, parent: Node, depth: number, value: unknown, key?: string): string {
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const member = `${key === undefined ? "" : `${JSON.stringify(key)}: `}${JSON.stringify(value, null, indent)}`;
  const indented = `\n${member}`.replaceAll("\n", newline + indent.repeat(depth + 1));
  const closingBracket = parent.offset + parent.length - 1;
  const end = text.slice(0, closingBracket).trimEnd().length;
  const last = parent.children?.at(-1);
  if (last === undefined)
    return text.slice(0, end) + indented + newline + indent.repeat(depth) + text.slice(closingBracket);
  const lastEnd = last.offset + last.length;
  const comma = commaAfter(text, last) === undefined ? "," : "";
  return text.slice(0, lastEnd) + comma + text.slice(lastEnd, end) + indented + text.slice(end);
}

/** Takes a member out of its list or object, with its comma and the white space before it. */
function removeMember(text: string, node: Node): string {
  const siblings = node.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(node) - 1];
  const comma = commaAfter(text, node) ?? (previous && commaAfter(text, previous));
  const start = text.slice(0, node.offset).trimEnd().length;
  const end = node.offset + node.length;
  if (comma === undefined)
    return text.slice(0, start) + (/[[{]$/.test(text.slice(0, start)) ? text.slice(end).trimStart() : text.slice(end));
  if (comma >= end) return text.slice(0, start) + text.slice(end, comma) + text.slice(comma + 1);
  return text.slice(0, comma) + text.slice(comma + 1, start) + text.slice(end);
}

/** Adds a group of hooks for each event, after the user's own, and indented as the file is. */
export function addHookGroups(text: string, groups: readonly { event: string; group: object }[]): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  return groups.reduce((edited, { event, group }) => {
    const root = parseSettings(edited);
    const hooks = findNodeAtLocation(root, ["hooks"]);
    const list = findNodeAtLocation(root, ["hooks", event]);
    if (list) return appendMember(edited, indent, list, 2, group);
    if (hooks) return appendMember(edited, indent, hooks, 1, [group], event);
    return appendMember(edited, indent, root, 0, { [event]: [group] }, "hooks");
  }, text);
}

/** The nodes of all the command hooks in a settings file, each with its command. */
function commandHooks(text: string): { node: Node; command: string }[] {
  const events = findNodeAtLocation(parseSettings(text), ["hooks"])?.children ?? [];
  const groups = events.flatMap((event) =>
    event.children?.[1]?.type === "array" ? (event.children[1].children ?? []) : [],
  );
  return groups
    .flatMap((group) => findNodeAtLocation(group, ["hooks"])?.children ?? [])
    .flatMap((node) => {
      const command = findNodeAtLocation(node, ["command"]);
      return command?.type === "string" ? [{ node, command: getNodeValue(command) as string }] : [];
    });
}

export function hookCommands(text: string): string[] {
  return commandHooks(text).map(({ command }) => command);
}

/** Removes the hooks with these commands, and the groups, events and `hooks` object that held nothing else. */
export function removeHooks(text: string, shouldRemove: (command: string) => boolean): string {
  let node = commandHooks(text).find(({ command }) => shouldRemove(command))?.node;
  if (node === undefined) return text;
  const isAlone = (member: Node): boolean => member.parent?.children?.length === 1;
  // A hook that is alone takes its group with it, which is three nodes up: its list, the list's property, the group.
  // A group that is alone takes its event, and an event that is alone takes `hooks`. Each of those is two nodes up.
  if (isAlone(node)) {
    node = node.parent?.parent?.parent as Node;
    for (let level = 0; level < 2 && isAlone(node); level++) node = node.parent?.parent as Node;
  }
  return removeHooks(removeMember(text, node), shouldRemove);
}
