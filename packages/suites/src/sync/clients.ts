// Clients on one remote, and the flaws that can be put into them.
import assert from "node:assert/strict";
import {
  createMemoryEngine,
  type Engine,
  hashOf,
  MemorySide,
  RULES,
  type Rules,
  runPass,
  type Side,
  TEXT_RULES,
} from "@noclobber/sync/internal";
import type { Texts, UserFolder } from "./edits.js";

export type Client = ReturnType<typeof createMemoryEngine>;
export type Flaw = keyof typeof FLAWS;

/** A side with some of its methods replaced. */
export function overrideSide(side: Side, changes: Partial<Side>): Side {
  return new Proxy(side, {
    get(real, name: keyof Side) {
      const member = changes[name] ?? real[name];
      return typeof member === "function" ? member.bind(real) : member;
    },
  });
}

function overrideBothSides(client: Client, change: (side: Side) => Partial<Side>): Client {
  const { local, remote } = client.sides;
  return {
    ...client,
    sides: { local: overrideSide(local, change(local)), remote: overrideSide(remote, change(remote)) },
  };
}

/** Replaces rows of the planner's decision table. */
function withTableRows(rows: Partial<Rules["table"]>): (client: Client) => Client {
  return (client) => ({ ...client, rules: { ...RULES, table: { ...RULES.table, ...rows } } });
}

function withTextRules(changes: Partial<typeof TEXT_RULES>): (client: Client) => Client {
  return (client) => ({ ...client, textRules: { ...TEXT_RULES, ...changes } });
}

async function removeIfPresent(side: Side, name: string): Promise<void> {
  const existing = (await side.list(() => true)).find((entry) => entry.name === name);
  if (existing?.kind === "file") await side.remove({ ...existing, hash: "" });
}

async function* withoutLastByte(bytes: Parameters<Side["write"]>[1]): AsyncGenerator<Uint8Array> {
  for await (const chunk of bytes) yield chunk.subarray(0, -1);
}

const FLAWS = {
  none: (client: Client): Client => client,
  "truncated-upload": (client: Client): Client => {
    const { local, remote } = client.sides;
    const write: Side["write"] = (name, bytes, ...rest) => remote.write(name, withoutLastByte(bytes), ...rest);
    return { ...client, sides: { local, remote: overrideSide(remote, { write }) } };
  },
  "unsettled-move": (client: Client): Client => {
    const moved = new Set<string>();
    const commit = client.state.commit.bind(client.state);
    client.state.commit = (changes) => commit(changes.filter(([path]) => !moved.has(path)));
    const move =
      (side: Side): Side["move"] =>
      (file, to) => {
        if (!to.includes("conflict")) moved.add(to);
        return side.move(file, to);
      };
    return overrideBothSides(client, (side) => ({ move: move(side) }));
  },
  "no-delete-remote": withTableRows({ "delete/same": "nothing" }),
  "edit-edit-loses": withTableRows({ "edit/edit": "download" }),
  "edit-delete-loses": withTableRows({ "edit/delete": "delete_local" }),
  "delete-edit-loses": withTableRows({ "delete/edit": "delete_remote" }),
  "clash-takes-ours": withTextRules({
    mergeTexts(path, ancestor, ours, theirs) {
      const result = TEXT_RULES.mergeTexts(path, ancestor, ours, theirs);
      return result.clean ? result : { clean: true, text: ours };
    },
  }),
  "merge-concatenates": withTextRules({
    mergeTexts: (_path, _ancestor, ours, theirs) => ({ clean: true, text: theirs + ours }),
  }),
  "stale-edit-unnoticed": withTextRules({ findStaleEdit: () => null }),
  "unconditional-put": (client: Client): Client =>
    overrideBothSides(client, (side) => ({
      write: (name, bytes, like) => removeIfPresent(side, name).then(() => side.write(name, bytes, like, null)),
    })),
  "overwriting-copy": (client: Client): Client => ({
    ...overrideBothSides(client, (side) => ({
      move: (file, to) => removeIfPresent(side, to).then(() => side.move(file, to)),
    })),
    rules: { ...RULES, conflictName: (path) => RULES.conflictName(path, () => false) },
  }),
};

export function createMemoryFolder(
  name: string,
  traits: ConstructorParameters<typeof MemorySide>[1] = {},
): { side: MemorySide; texts(): Texts } & UserFolder {
  const side = new MemorySide(name, traits);
  return { name, side, texts: () => side.texts(), save: (path, body) => side.save(path, body) };
}

/** An empty remote. Depending on the seed, it is like a folder, like S3, or like a server that cannot move files. */
export function createRemote(seed: number): ReturnType<typeof createMemoryFolder> {
  return createMemoryFolder("remote", [{}, { hasFolders: false }, { hasFolders: false, canMove: false }][seed % 3]);
}

export function createClient(local: Side, remote: Side, flaw: Flaw): Client {
  return FLAWS[flaw](createMemoryEngine(local, remote));
}

export function runOnePass(engine: Engine): ReturnType<typeof runPass> {
  return runPass(engine, { allowMassDelete: true });
}

export async function checkState({ state }: Client, texts: Texts): Promise<void> {
  const stored = [...state.base()].flatMap(([path, item]) => (item.kind === "file" ? [[path, item.hash]] : []));
  const real = await Promise.all([...texts].map(async ([path, body]) => [path, await hashOf([Buffer.from(body)])]));
  assert(String(stored.sort()) === String(real.sort()), "No fixpoint: the stored state does not agree with the bytes");
}

export async function checkFixpoint(client: Client, texts: Texts): Promise<void> {
  const { actions, errors } = await runOnePass(client);
  assert(
    actions.length + errors.length === 0,
    `No fixpoint: one more pass gave ${JSON.stringify([...actions, ...errors])}`,
  );
  await checkState(client, texts);
}
