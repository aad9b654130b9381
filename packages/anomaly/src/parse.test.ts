import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { analyze, analyzeStream, parseTrace } from "./index.js";
import { MAX_NESTING, MAX_OP_CHARS } from "./limits.js";
import { anyTrace, jsonLines, LOST_UPDATE, op, paperOp, thrownBy } from "./testing/traces.js";

const CLEAN = jsonLines(LOST_UPDATE);
const bytesOf = (text) => new TextEncoder().encode(text);
const streamed = (chunks, options) => analyzeStream([{ chunks }], options);
const refusal = (text, options) => thrownBy(() => parseTrace(text, options));
const withTimes = (write) => CLEAN.replace(/(_at":)(\d)/g, (_, field, digit) => field + write(digit));

const LAYOUTS = {
  "JSON Lines": jsonLines,
  "a BOM and CRLF": (ops) => `\ufeff${jsonLines(ops).replaceAll("\n", "\r\n")}`,
  "CR alone": (ops) => jsonLines(ops).replaceAll("\n", "\r"),
  "blank lines and stray spaces": (ops) => `\n \n${jsonLines(ops).replaceAll("\n", " \t\n\n  ")}`,
  "no last newline": (ops) => jsonLines(ops).trimEnd(),
  "a comma after each line": (ops) => jsonLines(ops).replaceAll("\n", ",\n"),
  "ops glued on one line": (ops) => `${jsonLines(ops).replaceAll("\n", "")}\n`,
  "files with BOMs, joined": (ops) => ops.map((one) => `\ufeff${jsonLines([one])}`).join(""),
  "indented objects": (ops) => ops.map((one) => JSON.stringify(one, null, 2)).join("\n"),
  "an array": (ops) => JSON.stringify(ops),
  "an indented array": (ops) => JSON.stringify(ops, null, "\t"),
  "a wrapper": (ops) => `${JSON.stringify({ ops })}\n`,
  "a wrapper with other fields": (ops) =>
    JSON.stringify({ tags: ["ops"], meta: { ops: [1] }, Ops: ops, after: [{ a: "]" }] }, null, 2),
};

describe("files as people save them", () => {
  test.for(Object.entries(LAYOUTS))("%s gives the clean result", ([, layOut]) => {
    expect(parseTrace(layOut(LOST_UPDATE))).toEqual(parseTrace(CLEAN));
  });

  test("any layout, cut into any chunks, gives the report of its ops", async () => {
    const layouts = fc.constantFrom(...Object.values(LAYOUTS));
    const agents = fc.string({ unit: fc.constantFrom(...'"\\{}[],:\n é设😀', '"ops":[', 'a":12345678901234567890') });
    await fc.assert(
      fc.asyncProperty(
        anyTrace(),
        agents,
        layouts,
        fc.integer({ min: 1, max: 600 }),
        async (trace, agent, layOut, size) => {
          const ops = trace.slice(0, 6).map((one) => ({ ...one, agent }));
          const bytes = bytesOf(layOut(ops));
          const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) =>
            bytes.subarray(index * size, (index + 1) * size),
          );
          expect(await streamed(chunks)).toEqual(analyze(ops));
          expect(analyze(parseTrace(layOut(ops)).ops)).toEqual(analyze(ops));
        },
      ),
    );
  });

  test.for([
    ["camelCase", (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase())],
    ["capitals", (name) => name.toUpperCase()],
    ["dashes", (name) => name.replace("_", "-")],
  ])("fields in %s give the clean result", ([, respell]) => {
    expect(parseTrace(CLEAN.replace(/"\w+":/g, respell))).toEqual(parseTrace(CLEAN));
  });

  test.for([
    ["decimals", (digit) => `0.${digit}`],
    ["strings", (digit) => `" ${digit}"`],
    ["nanoseconds above 2^53", (digit) => `170000000000000000${digit}`],
    ["the top of 64 bits", (digit) => ` 1844674407370955161${digit}`],
    ["seconds with nine decimals", (digit) => `1700000000.00000000${digit}`],
    ["ISO dates", (digit) => `"2026-03-14T09:30:00.00000000${digit}Z"`],
    ["ISO dates in different zones", (digit) => `"2026-03-14 0${9 - digit}:30:0${digit}-0${digit}:00"`],
    ["dates with no zone", (digit) => `"2026-03-1${digit}"`],
  ])("times as %s give the clean findings", async ([, write]) => {
    const { anomalies } = analyze(LOST_UPDATE);
    expect(analyze(parseTrace(withTimes(write)).ops)).toMatchObject({ anomalies, warnings: [] });
    expect(await streamed([...withTimes(write)])).toMatchObject({ anomalies, warnings: [] });
  });

  test("nulls, integer names and repeats are tidied, and unknown fields kept", () => {
    const { ops } = parseTrace(
      '{"id":1,"agent":null,"read_set":["k","k"],"write_set":null,"depends_on":[1],"read_at":null,"tokens":9}',
    );
    expect(ops).toEqual([
      { ...op("1", ["k"], [], 0, 0), tools_read: [], tools_written: [], depends_on: ["1"], tokens: 9 },
    ]);
  });

  test("a paper op is named by its id, else its txn, else its line", () => {
    const one = paperOp("a", {}, {}, 0, 1);
    const { model, ops } = parseTrace(`\n${jsonLines([{ ...one, id: "x", txn: 5 }, { ...one, txn: 0 }, one])}`);
    expect([model, ops.map(({ id }) => id)]).toEqual(["paper", ["x", "0", "line 4"]]);
    expect(parseTrace(JSON.stringify([one, one])).ops.map(({ id }) => id)).toEqual(["op 1", "op 2"]);
  });

  test.for([
    ["writeset_", null],
    ["wirte_set", "write_set"],
    ["writes", "write_set"],
    ["written", "write_set"],
    ["wrote", "write_set"],
    ["wset", "write_set"],
    ["rset", "read_set"],
    ["comit_at", "commit_at"],
    ["deps", "depends_on"],
    ["tokens", null],
    ["__proto__", null],
  ])("the field %s is warned of as %s", ([name, meant]) => {
    const warnings = parseTrace(`{"id":"a","${name}":[]}`).warnings.filter((warning) =>
      warning.includes("did you mean"),
    );
    expect(warnings).toEqual(
      meant === null ? [] : [`The field "${name}" (line 1) is ignored: did you mean "${meant}"?`],
    );
  });
});

describe("bad input names its line and field", () => {
  const paper = (more) => JSON.stringify({ ...paperOp("a", { x: "1" }, {}, 0, 1), ...more });

  test.for([
    ['{"id":"c",}', "invalid_json", undefined, /not valid JSON/],
    ['{"id":"c', "invalid_json", undefined, /still open/],
    ['{"id":"c","read_set":["k"', "invalid_json", undefined, /still open/],
    ["INFO agent started", "invalid_json", undefined, /expected an op/],
    ["null", "invalid_json", undefined, /expected an op/],
    ['{"id":"a"}', "duplicate_id", "id", /"a" is repeated from line 1/],
    ['{"agent":"x"}', "missing_field", "id", /no "id"/],
    ['{"id":{}}', "invalid_field", "id", /but it is an object/],
    ['{"id":"c","read_set":"k"}', "invalid_field", "read_set", /must be a list/],
    ['{"id":"c","write_set":[1]}', "invalid_field", "write_set", /must hold strings/],
    ['{"id":"c","depends_on":[12345678901234567890]}', "invalid_field", "depends_on", /below 2\^53/],
    ['{"id":"c","read_at":-1}', "invalid_field", "read_at", /from 0/],
    ['{"id":"c","read_at":true}', "invalid_field", "read_at", /but it is true/],
    ['{"id":"c","commit_at":"01/02/2026"}', "invalid_field", "commit_at", /ISO 8601/],
    ['{"id":"c","read_at":2,"commit_at":1}', "read_after_commit", "read_at", /\(2\) is after "commit_at" \(1\)/],
    ['{"id":"c","read_at":9007199254740993,"commit_at":9007199254740992}', "read_after_commit", "read_at", /is after/],
    ['{"id":"c","read_at":2}', "read_after_commit", "read_at", /absent/],
    ['{"id":"c","read_at":1,"readAt":2}', "invalid_field", "read_at", /given twice/],
    ['{"id":"c","commit_at":"2026-03-14T09:30Z"}', "mixed_times", "commit_at", /line 1 has a number/],
    ['{"id":"c","trace_version":2}', "unsupported_version", "trace_version", /Upgrade/],
    [paper(), "mixed_models", "read_values", /paper model/],
  ])("%s", async ([line, code, field, message]) => {
    const text = `${CLEAN}\n${line}\n{"id":"z"}\n`.replaceAll("\n", "\r\n");
    for (const error of [refusal(text), await streamed([...text]).catch((thrown) => thrown)]) {
      expect([error.code, error.line, error.field]).toEqual([code, 4, field]);
      expect(error.message).toMatch(/^line 4: /);
      expect(error.message).toMatch(message);
    }
  });

  test.for([
    [{ read_values: undefined }, "missing_field", "read_values"],
    [{ write_time: undefined }, "missing_field", "write_time"],
    [{ agent: undefined }, "missing_field", "agent"],
    [{ agent_id: "b" }, "invalid_field", "agent_id"],
    [{ read_values: { x: 1 } }, "invalid_field", "read_values"],
    [{ write_values: [] }, "invalid_field", "write_values"],
    [{ io: [["x"]] }, "invalid_field", "io"],
    [{ aborted: "no" }, "invalid_field", "aborted"],
    [{ planned_tool: [] }, "invalid_field", "planned_tool"],
    [{ txn: 0 }, "duplicate_id", "txn"],
    [{ read_time: 5 }, "read_after_commit", "read_time"],
    [{ commit_at: 1 }, "mixed_models", "commit_at"],
  ])("a paper op with %o", ([change, code, field]) => {
    expect(refusal(`${paper({ txn: 0 })}\n${paper(change)}`)).toMatchObject({ code, field, line: 2 });
  });

  test("text that is no op is quoted", () => {
    expect(refusal(`${CLEAN}INFO agent started\n`).message).toContain('found "INFO agent started"');
  });

  test("an op in an array is named by its line and its position", () => {
    expect(refusal('[{"id":"a"},\n{"id":"b"},{"id":"a"}]').message).toMatch(/^line 2, op 3: .* from line 1, op 1/);
  });

  test("a file that is cut off anywhere inside a list or a wrapper is refused", () => {
    for (const text of [
      JSON.stringify(LOST_UPDATE),
      JSON.stringify({ ops: LOST_UPDATE, n: 1 }, null, 1),
      JSON.stringify(LOST_UPDATE[0]),
    ]) {
      for (let length = 1; length < text.length; length++)
        expect(refusal(text.slice(0, length)).code).toBe("invalid_json");
    }
  });

  test("damage anywhere gives a result or a coded error, never a crash", () => {
    const layouts = fc.constantFrom(...Object.values(LAYOUTS));
    fc.assert(
      fc.property(
        layouts,
        fc.nat(300),
        fc.nat(4),
        fc.string({ unit: fc.constantFrom(...'"\\{}[],:\n0-e'), maxLength: 3 }),
        (layOut, at, cut, added) => {
          const text = layOut(LOST_UPDATE);
          try {
            analyze(parseTrace(text.slice(0, at) + added + text.slice(at + cut)).ops);
          } catch (error) {
            expect(error).toMatchObject({ name: "NoclobberError", line: expect.any(Number) });
          }
        },
      ),
    );
  });

  test("dates with and without a zone cannot be mixed", () => {
    expect(refusal('{"id":"a","read_at":"2026-03-14T09:30Z","commit_at":"2026-03-14T09:31"}').code).toBe("mixed_times");
  });

  test("naming the wrong model is refused, and naming one settles an op with the fields of both", () => {
    expect(refusal(CLEAN, { model: "paper" }).code).toBe("mixed_models");
    expect(refusal(paper(), { model: "schedule" }).code).toBe("mixed_models");
    const both = JSON.stringify({ ...LOST_UPDATE[0], read_values: {} });
    expect(refusal(both).code).toBe("mixed_models");
    expect(parseTrace(both, { model: "schedule" }).warnings).toEqual([
      expect.stringContaining("belongs to the paper model"),
    ]);
  });

  test.for([
    ["UTF-16", Buffer.from(`\ufeff${CLEAN}`, "utf16le")],
    ["Latin-1", Buffer.from('{"id":"café"}\n', "latin1")],
  ])("%s is refused by name of the encoding to use", async ([, bytes]) => {
    await expect(streamed([bytes])).rejects.toMatchObject({
      code: "invalid_encoding",
      message: expect.stringContaining("UTF-8"),
    });
  });
});

describe("limits", () => {
  /** A source that never ends, so that only a refusal can end the test. */
  function* endless(head, filler) {
    yield head;
    for (;;) yield filler;
  }

  test("an op is refused as soon as it is too long", async () => {
    await expect(streamed(endless(`${CLEAN}{"id":"`, "x".repeat(2 ** 16)))).rejects.toMatchObject({
      code: "too_large",
      line: 3,
    });
  });

  test("an op at the length limit is read", () => {
    const frame = '{"id":"a","note":""}';
    const padded = (extra) => frame.replace('""', `"${"x".repeat(MAX_OP_CHARS - frame.length + extra)}"`);
    expect(parseTrace(padded(0)).ops).toHaveLength(1);
    expect(refusal(padded(1)).code).toBe("too_large");
  });

  test("nesting is read up to the limit, and refused past it", () => {
    const nested = (depth) => `{"id":"a","x":${"[".repeat(depth - 1)}${"]".repeat(depth - 1)}}\n`;
    expect(parseTrace(nested(MAX_NESTING)).ops).toHaveLength(1);
    expect(refusal(nested(MAX_NESTING + 1)).code).toBe("too_large");
    expect(refusal("[".repeat(1_000_000)).code).toBe("invalid_json");
  });

  test("an array on one line may be longer than one op may", async () => {
    const note = "x".repeat(2 ** 20);
    const chunks = ["[", ...Array.from({ length: 20 }, (_, id) => `${JSON.stringify({ id, note })},`), "]"];
    expect((await streamed(chunks)).op_count).toBe(20);
  });

  test("a read reports its progress, and stops when it is aborted", async () => {
    const stop = new AbortController();
    const seen = [];
    const onProgress = ({ bytes }) => seen.push(bytes) === 3 && stop.abort();
    await expect(streamed(endless("", "\n\n"), { signal: stop.signal, onProgress })).rejects.toMatchObject({
      name: "AbortError",
    });
    expect(seen).toEqual([0, 2, 4]);
  });
});

test("several files are one run, and an error names its file", async () => {
  const [a, b] = LOST_UPDATE.map((one) => ({ name: `${one.id}.jsonl`, chunks: [jsonLines([one])] }));
  expect(await analyzeStream([a, b])).toEqual(analyze(LOST_UPDATE));
  await expect(analyzeStream([a, b, { ...a, name: "c.jsonl" }])).rejects.toThrow(
    /^c.jsonl, line 1: .* from a.jsonl, line 1/,
  );
  const unnamed = (name) => ({ name, chunks: [jsonLines([paperOp("a", { x: "?" }, {}, 0, 1)])] });
  expect((await analyzeStream([unnamed("a"), unnamed("b")])).cited_ops.map(({ id }) => id)).toEqual([
    "b, line 1",
    "line 1",
  ]);
});
