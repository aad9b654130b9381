// The rules as they are stated, checked pair by pair. It shares no code with the detectors that it judges.

const ORDER = {
  schedule: ["causal_cascade", "stale_generation", "phantom_tool", "tool_effect_reorder"],
  paper: ["stale_generation", "causal_cascade", "tool_effect_reorder", "phantom_tool"],
};

const common = (a = [], b = []) => [...new Set(a)].filter((key) => b.includes(key));
const isPaper = (op) => "read_time" in op;
const readAt = (op) => BigInt(op.read_time ?? op.read_at ?? 0);
const commitAt = (op) => BigInt(op.write_time ?? op.commit_at ?? 0);
const commitsInside = (w, o) => readAt(o) < commitAt(w) && commitAt(w) < commitAt(o);

/** Findings as sorted text, for comparing. */
export function signatures(findings) {
  return findings.map(({ anomaly, key, ops }) => `${anomaly} ${key} ${ops.join(" ")}`).sort();
}

function ancestorsOf(op, byId) {
  const found = new Set(op.depends_on);
  for (const id of found) for (const cause of byId.get(id)?.depends_on ?? []) found.add(cause);
  return found;
}

function scheduleFindings(ops, found) {
  const byId = new Map(ops.map((op) => [op.id, op]));
  const ancestors = new Map(ops.map((op) => [op, ancestorsOf(op, byId)]));
  for (const [i, o] of ops.entries()) {
    for (const [j, w] of ops.entries()) {
      if (i === j) continue;
      if (o.depends_on?.includes(w.id) && commitAt(w) > commitAt(o)) found("causal_cascade", w.id, o, w);
      const bothWrite = common(o.write_set, w.write_set);
      if (commitsInside(w, o)) {
        for (const key of common(bothWrite, o.read_set)) found("stale_generation", key, o, w);
        for (const tool of common(o.tools_read, w.tools_written)) found("phantom_tool", tool, o, w);
      }
      const overlap = readAt(o) <= commitAt(w) && readAt(w) <= commitAt(o);
      if (i < j && overlap && !ancestors.get(o).has(w.id) && !ancestors.get(w).has(o.id)) {
        for (const key of bothWrite) found("tool_effect_reorder", key, o, w);
      }
    }
  }
}

function paperFindings(ops, found) {
  for (const o of ops) {
    const others = ops.filter((op) => op !== o);
    for (const cell of new Set(o.read_set)) {
      const value = o.read_values[cell];
      const writers = others.filter((w) => w.write_set.includes(cell));
      for (const w of writers) {
        if (commitsInside(w, o) && w.write_values[cell] !== value) found("stale_generation", cell, o, w);
      }
      const isExplained = writers.some((w) => w.write_values[cell] === value && commitAt(w) <= readAt(o));
      if (value !== undefined && value !== "NULL" && !isExplained) found("causal_cascade", cell, o);
    }
    for (const w of others) {
      if (!o.aborted && w.aborted && o.preds?.includes(w.txn)) found("causal_cascade", w.id, o, w);
    }
    const tool = o.planned_tool;
    if (o.tools_visible_at_read?.includes(tool) && !o.tools_used?.includes(tool)) found("phantom_tool", tool, o);
    const [issued, committed] = [o.io ?? [], o.co ?? []].map((effects) => effects.map((effect) => effect.join("=")));
    const moved = issued.findIndex((effect, index) => effect !== committed[index]);
    if (moved >= 0 && issued.toSorted().join() === committed.toSorted().join())
      found("tool_effect_reorder", o.io[moved][0], o);
  }
}

export function referenceReport(ops) {
  const model = ops.some(isPaper) ? "paper" : "schedule";
  const anomalies = [];
  const found = (anomaly, key, ...involved) => anomalies.push({ anomaly, key, ops: involved.map(({ id }) => id) });
  (model === "paper" ? paperFindings : scheduleFindings)(ops, found);
  const kinds = new Set(anomalies.map(({ anomaly }) => anomaly));
  const lowest = ORDER[model].findIndex((kind) => kinds.has(kind));
  return { anomalies, level: `l${lowest < 0 ? 4 : lowest}` };
}

/** Every reason why op `a` must come before op `b`. */
export function conflicts(a, b) {
  if (a === b || a.aborted || b.aborted) return [];
  const sees = isPaper(a) ? commitAt(a) <= readAt(b) : commitAt(a) < readAt(b);
  return [
    ...(commitAt(a) < commitAt(b) ? common(a.write_set, b.write_set).map((key) => `ww ${key}`) : []),
    ...(sees ? common(a.write_set, b.read_set).map((key) => `wr ${key}`) : []),
    ...(readAt(a) < commitAt(b) ? common(a.read_set, b.write_set).map((key) => `rw ${key}`) : []),
  ];
}

/** Tries serial orders until one breaks no conflict. */
export function hasSerialOrder(ops) {
  if (ops.length === 0) return true;
  return ops.some((first) => {
    const rest = ops.filter((op) => op !== first);
    return rest.every((later) => conflicts(later, first).length === 0) && hasSerialOrder(rest);
  });
}

/** The number of ops in the shortest cycle, or Infinity. */
export function shortestCycle(ops) {
  const next = new Map(ops.map((a) => [a, ops.filter((b) => conflicts(a, b).length > 0)]));
  let shortest = Number.POSITIVE_INFINITY;
  for (const start of ops) {
    const steps = new Map([[start, 0]]);
    for (const [op, distance] of steps) {
      if (next.get(op).includes(start)) shortest = Math.min(shortest, distance + 1);
      for (const later of next.get(op)) if (!steps.has(later)) steps.set(later, distance + 1);
    }
  }
  return shortest;
}

export function referenceHotKeys(ops) {
  const keys = [...new Set(ops.flatMap((op) => op.write_set ?? []))];
  const rows = keys.map((key) => {
    const writers = ops.filter((op) => op.write_set?.includes(key));
    const isContended = (o) =>
      writers.includes(o)
        ? writers.some((w) => w !== o && readAt(o) <= commitAt(w) && commitAt(w) <= commitAt(o))
        : o.read_set?.includes(key) && writers.some((w) => commitsInside(w, o));
    return { key, contended_ops: ops.filter(isContended).length, writes: writers.length };
  });
  return rows
    .filter(({ contended_ops }) => contended_ops > 0)
    .sort((a, b) => b.contended_ops - a.contended_ops || b.writes - a.writes || (a.key < b.key ? -1 : 1))
    .slice(0, 10);
}
