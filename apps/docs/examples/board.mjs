// A task board that any number of agents share. A task is { title, state, owner, until, claims, result }.
const isFree = (task, now) => task.state === "open" || (task.state === "claimed" && task.until <= now);

export function board(memory, { lease = 60_000, now = Date.now } = {}) {
  // A claim is good until another replaces it. Its number tells it from a later claim by the same agent.
  const whileHeld = ({ key, agent, number }, change) =>
    memory.transact({ agent }, async (tx) => {
      const task = await tx.get(key);
      if (task?.state !== "claimed" || task.claims !== number) return false;
      tx.put(key, { ...task, ...change() });
      return true;
    });

  return {
    add: (id, title) => memory.put(`tasks/${id}`, { title, state: "open", claims: 0 }, { ifVersion: null }),

    /** Takes the oldest free task, or gives null. */
    async claim(agent) {
      // The listing is outside the write, so that only a change to the chosen task is a conflict.
      for (const { key, value, version } of (await memory.list("tasks/", { order: "created" })).items) {
        if (!isFree(value, now())) continue;
        const task = { ...value, state: "claimed", owner: agent, until: now() + lease, claims: value.claims + 1 };
        try {
          await memory.put(key, task, { agent, ifVersion: version });
          return { key, agent, number: task.claims, title: task.title };
        } catch (error) {
          if (error.code !== "conflict") throw error;
        }
      }
      return null;
    },

    /** These two give false if the claim has been lost. The agent must then drop its work. */
    renew: (claim) => whileHeld(claim, () => ({ until: now() + lease })),
    finish: (claim, result) => whileHeld(claim, () => ({ state: "done", result })),
  };
}
