// What the agents of each mode do, and what must be true afterwards.
import assert from "node:assert/strict";
import type { Json } from "@noclobber/memory";
import type { Client } from "./client.js";

export interface Size {
  readonly agents: number;
  readonly rounds: number;
}

export interface Workload {
  setup?(client: Client): Promise<unknown>;
  act(client: Client, agent: number, round: number, size: Size): Promise<unknown>;
  check(client: Client, size: Size, delivered: () => Json[]): Promise<void>;
}

const range = (count: number): number[] => [...Array(count).keys()];
const sumValues = ({ items }: { items: { value: number }[] }): number =>
  items.reduce((sum, { value }) => sum + value, 0);

function addOne(client: Client, announces: boolean): Promise<void> {
  return client.transact(async (tx) => {
    const next = ((await tx.get<number>("n")) ?? 0) + 1;
    await client.think();
    tx.put("n", next);
    if (announces) tx.effect("announce", next);
  });
}

const counter: Workload = {
  act: (client) => addOne(client, false),
  async check(client, { agents, rounds }) {
    const count = await client.transact((tx) => tx.get("n"));
    assert.ok(count === agents * rounds, `A write was lost: the counter is at ${count}, not ${agents * rounds}`);
  },
};

const ACCOUNTS = 3;
const BALANCE = 100;
const checkTotal = (client: Client): Promise<void> =>
  client.transact(async (tx) => {
    let total = 0;
    for (const account of range(ACCOUNTS)) total += (await tx.get<number>(`accounts/${account}`)) as number;
    assert.deepEqual(
      [total, sumValues(await tx.list("accounts/"))],
      [ACCOUNTS * BALANCE, total],
      "The total has changed",
    );
  });

const transfer: Workload = {
  setup: (client) =>
    client.transact(async (tx) => range(ACCOUNTS).map((account) => tx.put(`accounts/${account}`, BALANCE))),
  async act(client, agent, round) {
    const from = `accounts/${(agent + round) % ACCOUNTS}`;
    const to = `accounts/${(agent + round + 1) % ACCOUNTS}`;
    await client.transact(async (tx) => {
      const fromBalance = (await tx.get<number>(from)) as number;
      const toBalance = (await tx.get<number>(to)) as number;
      await client.think();
      const amount = Math.min(fromBalance, 7 + agent);
      tx.put(from, fromBalance - amount);
      tx.put(to, toBalance + amount);
    });
    await checkTotal(client);
  },
  check: checkTotal,
};

/** In each round, an agent may leave if another is still on duty. No two write one key. */
const writeSkew: Workload = {
  act: (client, agent, round, { agents }) =>
    client.transact(async (tx) => {
      const others = range(agents).filter((other) => other !== agent);
      const hasLeft = await Promise.all(others.map((other) => tx.get(`left/${round}/${other}`)));
      await client.think();
      if (!hasLeft.every(Boolean)) tx.put(`left/${round}/${agent}`, 1);
    }),
  async check({ memory }, { agents, rounds }) {
    for (const round of range(rounds))
      assert.equal(agents - sumValues(await memory.list(`left/${round}/`)), 1, "Exactly one should be left on duty");
  },
};

const searchThenInsert: Workload = {
  act: (client, agent, round) =>
    client.transact(async (tx) => {
      const { hits } = await tx.search(`fact${round}`);
      await client.think();
      if (hits.length === 0) tx.put(`notes/${round}/${agent}`, `fact${round}`);
    }),
  async check({ memory }, { rounds }) {
    for (const round of range(rounds))
      assert.equal((await memory.list(`notes/${round}/`)).items.length, 1, "A fact should be stored once");
  },
};

/** The first agent replaces a tool. The others plan calls with the definition that they saw. */
const tools: Workload = {
  setup: (client) => client.transact(async (tx) => tx.putTool("mail", 0)),
  act: (client, agent, round) =>
    client.transact(async (tx) => {
      const version = (await tx.tool<number>("mail")) as number;
      await client.think();
      if (agent === 0) tx.putTool("mail", version + 1);
      else tx.effect("mail", version);
      tx.put(`calls/${round}/${agent}`, version);
    }),
  async check({ memory, deliver }, { agents, rounds }, delivered) {
    const { sent, blocked } = await memory.dispatch(({ input }) => deliver(input));
    assert.ok(
      delivered().every((version) => version === rounds),
      "An effect was sent to a tool that had changed",
    );
    assert.ok(
      blocked.every(({ input }) => input !== rounds),
      "An effect was blocked for no reason",
    );
    assert.equal(sent + blocked.length, (agents - 1) * rounds, "An effect was lost");
  },
};

/** Every agent is a dispatcher too. */
const effects: Workload = {
  async act(client) {
    await addOne(client, true);
    await client.memory.dispatch(({ input }) => client.deliver(input), { lease: 600_000 });
  },
  async check(_, { agents, rounds }, delivered) {
    const expected = range(agents * rounds).map((index) => index + 1);
    assert.deepEqual(delivered(), expected, "Effects should be those of the commits, in their order");
  },
};

/** The first agent states wrong facts, and retracts each. The others pass on what they read, also second hand. */
const retract: Workload = {
  setup: (client) => client.transact(async (tx) => tx.put("said/0", "right")),
  async act(client, agent, round) {
    await client.transact(async (tx) => {
      const heard = agent === 0 ? `wrong${round}` : ((await tx.get(`said/${agent - 1}`)) ?? "nothing");
      await client.think();
      tx.put(`said/${agent}`, heard);
      tx.append("log", heard);
    });
    if (agent !== 0) return;
    await client.think();
    const [stated] = await client.memory.versions("said/0", { limit: 1 });
    await client.memory.retract(stated?.op as string);
  },
  async check({ memory }) {
    assert.doesNotMatch(JSON.stringify((await memory.list()).items), /wrong/, "A retracted fact lives on");
  },
};

export const WORKLOADS = {
  counter,
  transfer,
  "write-skew": writeSkew,
  "search-then-insert": searchThenInsert,
  tools,
  effects,
  retract,
};
export type WorkloadName = keyof typeof WORKLOADS;
