// Every test of the built site is in this file, so that the site is built once and they share one browser.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { ROOT, scratchFolder } from "@noclobber-tooling/testing";
import { launchChromium } from "@noclobber-tooling/testing/chromium";
import sirv from "sirv";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";

const SITE = join(ROOT, "apps/docs/dist");
const HOSTILE = `<img src=x onerror="window.wasRun=true"></svg><script>window.wasRun=true</script>`;
const PHONE = { viewport: { width: 360, height: 700 } };
let origin = "";

const browser = await launchChromium();
afterAll(() => browser.close());

beforeAll(async () => {
  await promisify(execFile)("npm", ["run", "site"], {
    cwd: join(ROOT, "apps/docs"),
    env: { ...process.env, NODE_ENV: "production" },
  });
  const server = createServer(sirv(SITE));
  await once(server.listen(0, "127.0.0.1"), "listening");
  origin = `http://127.0.0.1:${server.address().port}`;
  return () => server.close().closeAllConnections();
}, 300_000);

/** Waits for hydration too, which can come after the `load` event. Until then, buttons do nothing. */
async function load(page, path) {
  await page.goto(new URL(path, origin).href);
  await page.waitForFunction(() => "__vue_app__" in document.querySelector("#app"));
}

/**
 * Opens a page as a new visitor, who has nothing in storage. The test fails if the page logs an error, or asks any
 * other server for anything. `beforeLoad` runs in the page before the site's own scripts.
 */
async function visit(path, { beforeLoad, ...options } = {}) {
  const page = await browser.newPage(options);
  const problems = [];
  page.setDefaultTimeout(120_000);
  page
    .on("request", (request) => new URL(request.url()).origin !== origin && problems.push(request.url()))
    .on("pageerror", (error) => problems.push(error.message))
    .on("console", (line) => line.type() === "error" && problems.push(line.text()));
  await page.context().route(
    (url) => url.origin !== origin,
    (route) => route.abort(),
  );
  onTestFinished(async () => {
    await page.close();
    expect(problems).toEqual([]);
  });
  if (beforeLoad) await page.addInitScript(beforeLoad);
  await load(page, path);
  return Object.assign(page, { says: (text) => page.getByRole("status").filter({ hasText: text }).waitFor() });
}

const pages = () => readdirSync(SITE, { recursive: true }).filter((file) => file.endsWith(".html"));

/** Runs in the page. Lists the words that lie on two lines, in tables and in inline code. */
function findBrokenWords() {
  const broken = [];
  const range = document.createRange();
  for (const element of document.querySelectorAll("table, :not(pre) > code")) {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const node = walker.currentNode;
      // In code, a hyphen is part of a word, as in --dry-run, unless that word is too long for any line.
      const pattern = node.parentElement.closest("code") ? /(?<!\S)\S{2,30}(?!\S)|\b\w{2,30}\b/g : /\w{2,}/g;
      for (const { 0: word, index } of node.data.matchAll(pattern)) {
        range.setStart(node, index);
        range.setEnd(node, index + word.length);
        if (new Set([...range.getClientRects()].map(({ top }) => Math.round(top))).size > 1) broken.push(word);
      }
    }
  }
  return broken;
}

async function expectToFitPhone(page, name) {
  expect.soft(await page.evaluate(() => document.documentElement.scrollWidth), name).toBeLessThanOrEqual(360);
  expect.soft(await page.evaluate(findBrokenWords), name).toEqual([]);
}

test("every page loads with no network, and fits a phone with no word broken", async () => {
  const page = await visit("/", { ...PHONE, colorScheme: "dark" });
  for (const file of pages()) {
    await load(page, file);
    if (file.startsWith("playground")) await page.says(/Level|scheduler|steps/);
    await expectToFitPhone(page, file);
  }
});

test("on a phone, a table of sentences is read without scrolling sideways, with each cell labelled", async () => {
  const page = await visit("/errors.html", PHONE);
  const overflows = (tables) => tables.map((table) => table.scrollWidth - table.clientWidth);
  expect(new Set(await page.locator(".vp-doc table").evaluateAll(overflows))).toEqual(new Set([0]));
  const table = page.locator(".vp-doc table").first();
  const labels = await table
    .locator("tbody tr:first-child td")
    .evaluateAll((cells) => cells.map((cell) => JSON.parse(getComputedStyle(cell, "::before").content)));
  expect(labels).toEqual(await table.locator("th").allTextContents());
});

test.for([
  ["laptop", {}],
  ["phone", PHONE],
])("on a %s, the MCP guide is one click from the home page", async ([, screen]) => {
  const page = await visit("/", screen);
  await page.locator('a[href="/mcp.html"]:visible', { hasText: "MCP" }).first().click();
  await page.waitForURL(`${origin}/mcp.html`);
  await page.locator(".vp-doc h1", { hasText: "MCP" }).waitFor();
});

test("every link to a section finds it", () => {
  const textOf = (file) => readFileSync(join(SITE, file), "utf8");
  const links = pages().flatMap((file) =>
    [...textOf(file).matchAll(/href="([^":]*#[^"]+)"/g)].map(([, link]) => new URL(link, `http://site/${file}`)),
  );
  const broken = links.filter(({ pathname, hash }) => !textOf(pathname).includes(`id="${hash.slice(1)}"`));
  expect(links.length).toBeGreaterThan(100);
  expect(broken.map(String)).toEqual([]);
});

describe("the search", () => {
  /** The search box waits 200 ms after each key press, which would add up over hundreds of queries. */
  function skipTypingDelay() {
    const { setTimeout } = window;
    window.setTimeout = (callback, delay, ...rest) => setTimeout(callback, delay === 200 ? 0 : delay, ...rest);
  }

  /** Runs in the page. Searches, clicks the first result, and says where that leads. */
  async function followFirstResult(query) {
    const until = async (find) => {
      while (!find()) await new Promise(requestAnimationFrame);
      return find();
    };
    document.querySelector(".DocSearch-Button").click();
    const box = await until(() => document.querySelector("#localsearch-input"));
    const type = (text) => Object.assign(box, { value: text }).dispatchEvent(new Event("input"));
    type("");
    await until(() => !document.querySelector("a.result"));
    type(query);
    const first = await until(() => document.querySelector("a.result, .no-results"));
    if (!first.href) return { path: "no results" };
    first.click();
    const id = decodeURIComponent(first.hash.slice(1));
    const target = await until(
      () => location.href === first.href && !document.querySelector(".VPLocalSearchBox") && document.getElementById(id),
    );
    for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
    const row = target.closest("tr");
    const { top, bottom } = target.getBoundingClientRect();
    return {
      path: location.pathname,
      namesInRow: row ? [...row.querySelectorAll("code")].map((code) => code.textContent) : [],
      codesInFirstCell: row ? [...row.cells[0].querySelectorAll("code")].map((code) => code.textContent) : [],
      isInView: top >= document.querySelector(".VPNav").getBoundingClientRect().bottom && bottom <= innerHeight,
      isHighlighted: row?.classList.contains("is-target") ?? false,
    };
  }

  test("puts the row of every error code first, and its link lands on that row", async () => {
    const page = await visit("/errors.html", { beforeLoad: skipTypingDelay });
    const codes = new Set(await page.locator(".vp-doc td:first-child code").allTextContents());
    expect(codes.size).toBeGreaterThan(90);
    for (const code of codes) {
      expect.soft(await page.evaluate(followFirstResult, code), code).toMatchObject({
        path: "/errors.html",
        codesInFirstCell: expect.arrayContaining([code]),
        isInView: true,
        isHighlighted: true,
      });
    }
  });

  test("puts the answer before an API listing", async () => {
    const page = await visit("/start.html", { beforeLoad: skipTypingDelay });
    const rowOf = (name) => ({ namesInRow: expect.arrayContaining([name]), isInView: true, isHighlighted: true });
    for (const [query, answer] of [
      ["Error [CANNOT_READ]:", rowOf("cannot_read")],
      ["postgres", { path: "/postgres.html" }],
      ["stale_generation", rowOf("stale_generation")],
      ["PostgreSQL", { path: "/postgres.html" }],
      ["mass delete", rowOf("mass_delete")],
      ["--dry-run", { namesInRow: [] }],
      ["mcp", { path: "/mcp.html" }],
      ["langgraph", { path: "/langgraph.html" }],
      ["openMemory", { path: expect.not.stringContaining("/api/") }],
    ])
      expect.soft(await page.evaluate(followFirstResult, query), query).toMatchObject(answer);
  });

  test("finds a section by the start of a word, from the keyboard", async () => {
    const page = await visit("/start.html");
    await page.getByRole("button", { name: "Search" }).click();
    await page.getByRole("searchbox").fill("retracti");
    await page
      .locator("a.result.selected mark", { hasText: /retraction/i })
      .first()
      .waitFor();
    await page.keyboard.press("Enter");
    await page.waitForURL(/retraction/);
  });
});

describe("anomalies", () => {
  const PATH = "/playground/anomalies.html";
  const traceBox = (page) => page.getByLabel("Trace", { exact: true });
  const edit = (id, read_at, commit_at) =>
    `${JSON.stringify({ id, read_set: ["k"], write_set: ["k"], read_at, commit_at })}\n`;
  /** A safe run, unlike the example that the page opens with. */
  const takingTurns = (count) =>
    Array.from({ length: count }, (_, index) => edit(`op${index}`, 10 + 2 * index, 11 + 2 * index)).join("");

  function saveFile(name, text) {
    const path = join(scratchFolder(), name);
    writeFileSync(path, text);
    return path;
  }

  function chooseFiles(page, paths) {
    return page.getByLabel("Open or drop trace files").setInputFiles(paths);
  }

  /** Drags files from the disk onto the page's heading, through the browser's own drag and drop. */
  async function dropFiles(page, files) {
    const { x, y } = await page.locator(".playground > h1").boundingBox();
    const session = await page.context().newCDPSession(page);
    for (const type of ["dragEnter", "dragOver", "drop"]) {
      const data = { items: [], files, dragOperationsMask: 1 };
      await session.send("Input.dispatchDragEvent", { type, x: x + 5, y: y + 5, data });
    }
  }

  function pasteAtEnd(page, text) {
    return traceBox(page).evaluate((box, pasted) => {
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", pasted);
      box.setSelectionRange(box.value.length, box.value.length);
      box.dispatchEvent(new ClipboardEvent("paste", { bubbles: true, cancelable: true, clipboardData }));
    }, text);
  }

  test("the levels and the gate are explained before they are used, and the run's level is marked", async () => {
    const page = await visit(PATH);
    await page.says("Level l1");
    expect(await page.locator(".playground > p").first().textContent()).toMatch(/l0.*worst.*l4.*gate/s);
    const levels = page.getByLabel("Levels").getByRole("listitem");
    expect(await levels.allTextContents()).toEqual([
      "l0 Effect before its cause",
      "l1 Lost write",
      "l2 Tool changed in use",
      "l3 Unordered writes",
      "l4 None of these four",
    ]);
    const marked = page.getByLabel("Levels").locator("[aria-current=true]");
    expect(await marked.textContent()).toBe("l1 Lost write");
    expect(await page.getByLabel("The gate").textContent()).toContain("The gate is your policy");

    const paperOp = (agent, read_values, write_values, read_time, write_time) => {
      const sets = { read_set: Object.keys(read_values), write_set: Object.keys(write_values) };
      return { agent, ...sets, read_values, write_values, read_time, write_time };
    };
    await traceBox(page).fill(
      JSON.stringify([paperOp("a", { x: "NULL" }, {}, 0, 2), paperOp("b", {}, { x: "1" }, 0, 1)]),
    );
    await page.says("Level l0");
    expect(await marked.textContent()).toBe("l0 Stale read");
  });

  test.for([
    ["dropped", dropFiles],
    ["chosen", chooseFiles],
  ])("several files that are %s are checked as one run, and an error names its file", async ([, open]) => {
    const page = await visit(PATH);
    await page.getByLabel("Example").selectOption("Taking turns");
    await page.says("l4");
    const ann = saveFile("ann.jsonl", edit("a", 1, 4));
    await open(page, [ann, saveFile("bob.jsonl", edit("b", 2, 3))]);
    await page.says("l1, not serializable");
    await page.getByText("2 files are checked as one run: ann.jsonl, bob.jsonl").waitFor();
    await open(page, [ann, saveFile("torn.jsonl", '{"id":')]);
    await page.says("torn.jsonl");
  });

  test("a folder that is dropped is refused, with no verdict", async () => {
    const page = await visit(PATH);
    await page.says("l1");
    await dropFiles(page, [scratchFolder()]);
    await page.says("If it is a folder");
    expect(await page.locator(".report").count()).toBe(0);
  });

  test.for([
    ["small", 2],
    ["large", 2000],
  ])("a %s file that is chosen again after it changed gets the new verdict", async ([, count]) => {
    const page = await visit(PATH);
    const path = saveFile("run.jsonl", takingTurns(count));
    await chooseFiles(page, path);
    await page.says("l4, serializable");
    // A browser reports no change if the input still holds the file that is chosen.
    expect(await page.getByLabel("Open or drop trace files").inputValue()).toBe("");
    writeFileSync(path, takingTurns(count) + edit("a", 1, 4) + edit("b", 2, 3));
    await page.getByLabel("Abort at or below").selectOption("l1");
    await page.says("l4, serializable");
    await chooseFiles(page, path);
    await page.says("l1, not serializable. The gate says: abort");
  });

  test.for([
    ["fits in a link", 2],
    ["is too large for a link", 200],
    ["is too large for the text box", 2000],
  ])("a trace that %s survives a reload, Back, and the menu's link", async ([, count]) => {
    const page = await visit(PATH);
    const expectOurTrace = async () => {
      await page.says(/Level/);
      expect(await page.locator(".report").textContent()).toContain(`${count.toLocaleString("en-US")} ops checked`);
      expect(await page.getByRole("status").textContent()).toContain("l4, serializable");
    };
    const clickMenu = (href) => page.locator(`.VPNavBarMenu a[href="${href}"]`).click();
    const leave = async () => {
      await page.locator('.playground a[href$="traces.html"]').click();
      await page.locator(".vp-doc h1").waitFor();
    };
    await chooseFiles(page, saveFile("run.jsonl", takingTurns(count)));
    await page.says("l4");
    await page.getByText(/address carries the trace|It is saved in this browser/).waitFor();
    await page.reload();
    await expectOurTrace();
    await leave();
    await page.goBack();
    await expectOurTrace();
    await clickMenu(PATH);
    await page.waitForURL(/#abort/);
    await expectOurTrace();
    await leave();
    await page.reload();
    await clickMenu(PATH);
    await expectOurTrace();
  });

  test("a change survives a reload that begins before the address has caught up, and ends after", async () => {
    const page = await visit(PATH);
    await traceBox(page).fill(takingTurns(2));
    await page.waitForURL(/trace=/);
    const hasCaughtUp = page.waitForEvent("console", (line) => line.text() === "caught up");
    await page.route(origin + PATH, (route) => hasCaughtUp.then(() => route.continue()));
    const isReloaded = page.waitForEvent("load");
    await traceBox(page).evaluate((box, value) => {
      const { replaceState } = history;
      history.replaceState = (...args) => {
        replaceState.apply(history, args);
        if (location.hash.includes("op2")) console.log("caught up");
      };
      Object.assign(box, { value }).dispatchEvent(new Event("input"));
      location.reload();
    }, takingTurns(3));
    await isReloaded;
    expect(await traceBox(page).inputValue()).toBe(takingTurns(3));
  });

  test("a link that cannot carry its trace says so to both its sender and its reader, and gives no verdict", async () => {
    const page = await visit(PATH);
    await traceBox(page).fill(takingTurns(200));
    await page.getByText("A link cannot carry this trace, so to share it, send its file").waitFor();
    await page.waitForURL(/stored=/);
    const reader = await visit(page.url());
    await reader.says("This link does not carry its trace");
    expect([await traceBox(reader).inputValue(), await reader.locator(".report").count()]).toEqual(["", 0]);
  });

  test("a link that was cut short gives no verdict on the part that is left", async () => {
    const page = await visit(PATH);
    await traceBox(page).fill(edit("a", 1, 4) + edit("b", 2, 3));
    await page.waitForURL(/trace=/);
    const reader = await visit(page.url().slice(0, page.url().indexOf("%0A")));
    await reader.says("This link was cut short");
    await page.goto(reader.url());
    await page.says("This link was cut short");
    await page.reload();
    await page.says("This link was cut short");
  });

  test("where the browser stores nothing, the page says that a reload loses the trace, and undo still works", async () => {
    const forbidStorage = () => {
      indexedDB.open = () => {
        throw new DOMException("Storage is forbidden.", "SecurityError");
      };
    };
    const page = await visit(PATH, { beforeLoad: forbidStorage });
    await traceBox(page).fill(takingTurns(200));
    await page.getByText("A reload will lose it").waitFor();
    await page.getByLabel("Example").selectOption("Write skew");
    await page.getByRole("button", { name: "Undo" }).click();
    await expect.poll(() => traceBox(page).inputValue()).toBe(takingTurns(200));
  });

  test.for([
    [
      "moving sliders",
      async (page) => {
        for (let step = 0; step < 3; step++) await page.getByLabel("mine: commit").press("ArrowRight");
      },
    ],
    ["pasting over 100 kB", (page) => pasteAtEnd(page, takingTurns(2000).replace(/_at":/g, '_time":'))],
    ["opening a file", (page) => chooseFiles(page, saveFile("run.jsonl", takingTurns(3)))],
    [
      "trying examples, and then reloading",
      async (page) => {
        for (const name of ["Write skew", "Lost write"]) await page.getByLabel("Example").selectOption(name);
        await page.reload();
        expect(await page.getByLabel("Example").inputValue()).toBe("Lost write");
      },
    ],
  ])("after %s, one undo brings the user's text back, and redo takes it away again", async ([, replaceText]) => {
    const page = await visit(PATH);
    const text = `  ${edit("mine", "2026-03-14T09:00:00+01:00", "2026-03-14T09:00:09+01:00")}`;
    await traceBox(page).fill(text);
    await page.says("l4");
    await replaceText(page);
    await expect.poll(() => traceBox(page).inputValue()).not.toBe(text);
    const replacement = await traceBox(page).inputValue();
    await page.getByRole("button", { name: "Undo" }).click();
    await expect.poll(() => traceBox(page).inputValue()).toBe(text);
    await page.getByRole("button", { name: "Redo" }).click();
    await expect.poll(() => traceBox(page).inputValue()).toBe(replacement);
  });

  test("a large paste is added to the text that is there", async () => {
    const page = await visit(PATH);
    await traceBox(page).fill(edit("a", 1, 4) + edit("b", 2, 3));
    await pasteAtEnd(page, takingTurns(2000));
    await page.locator(".report", { hasText: "2,002 ops" }).waitFor();
  });

  test("a card's link selects its case in the timeline, and leaves the trace in the address", async () => {
    const page = await visit(PATH);
    await traceBox(page).fill(edit("a", 1, 4) + edit("b", 2, 3));
    await page.waitForURL(/trace=/);
    await page.locator(".report article", { hasText: "lost to a," }).waitFor();
    const address = page.url();
    await page.getByRole("link", { name: "Show in the timeline" }).click();
    expect([await page.locator(".report .case.selected").count(), page.url()]).toEqual([1, address]);
  });

  test("each example shows its anomaly, and the policy changes the gate's decision", async () => {
    const page = await visit(PATH);
    for (const [example, verdict] of [
      ["Effect before its cause", "l0, not serializable. The gate says: abort"],
      ["Tool changed in use", "l2, not serializable. The gate says: fix automatically"],
      ["Unordered writes", "l3, not serializable"],
      ["Write skew", "l4, not serializable. The gate says: ask"],
      ["Lost write", "l1, not serializable. The gate says: ask"],
    ]) {
      await page.getByLabel("Example").selectOption(example);
      await page.says(verdict);
      expect(await page.locator(".report h3").allTextContents()).toEqual([expect.stringContaining(example)]);
    }
    await page.getByLabel("Abort at or below").selectOption("l1");
    await page.says("abort");
  });

  test("a read that is dragged past the other commit ends the anomaly, and keys bring it back", async () => {
    const page = await visit(PATH, { viewport: { width: 1280, height: 1000 } });
    const read = page.getByLabel("critic (op2): read");
    const { x, y, width, height } = await read.boundingBox();
    const pointAt = (step) => [x + 11 + ((width - 22) * step) / 24, y + height / 2];
    await page.mouse.move(...pointAt(5));
    await page.mouse.down();
    await page.mouse.move(...pointAt(14), { steps: 9 });
    await page.mouse.up();
    await page.says("l4, serializable. The gate says: go on");
    await read.focus();
    for (let step = 0; step < 3; step++) await page.keyboard.press("ArrowLeft");
    await page.says("l1");
    expect(await traceBox(page).inputValue()).toContain('"read_at":11,"commit_at":14');
  });

  test("a trace in which nothing was checked, or a field is misspelt, is not green", async () => {
    const page = await visit(PATH);
    for (const [trace, verdict] of [
      ['{"id":"a","name":"span"}', "nothing was checked"],
      ['{"id":"a","read_set":["k"],"wirte_set":["k"]}', "read the warnings first"],
      ...["write_sets", "writes", "wrte_set"].map((field) => [
        edit("a", 1, 4) + edit("b", 2, 3).replace("write_set", field),
        "read the warnings first",
      ]),
    ]) {
      await page.getByLabel("Example").selectOption("Lost write");
      await page.says("l1");
      await traceBox(page).fill(trace);
      await page.says(verdict);
      expect(await page.locator(".verdict.is-good, .report .good").count()).toBe(0);
    }
  });

  test("spans list their tools, are checked once they are mapped, and a link carries the mapping", async () => {
    const page = await visit(PATH);
    const text = (key, stringValue) => ({ key, value: { stringValue } });
    const span = (spanId, parentSpanId, second, name, attributes = []) => ({
      traceId: "t1",
      spanId,
      parentSpanId,
      name,
      startTimeUnixNano: `177348060${second}000000000`,
      endTimeUnixNano: `177348060${second}000500000`,
      attributes,
    });
    const call = (agent, tool, second) =>
      span(`s${second}`, agent, second, `execute_tool ${tool}`, [
        text("gen_ai.tool.call.arguments", '{"path":"plan.md"}'),
      ]);
    const spans = [
      call("a", "read_file", 1),
      call("b", "read_file", 2),
      call("b", "write_file", 3),
      call("a", "write_file", 4),
      call("a", HOSTILE, 5),
      span("a", "", 0, "invoke_agent planner"),
      span("b", "", 0, "invoke_agent critic"),
    ];
    const buffer = Buffer.from(JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans }] }] }));
    await page
      .getByLabel("Open or drop trace files")
      .setInputFiles({ name: "spans.json", mimeType: "application/json", buffer });
    await page.says("Nothing is checked yet");
    expect(await page.getByLabel("Tools in the spans").textContent()).toMatch(/<img src=x.*read_file: path/);

    await page.getByRole("button", { name: "Guess from the names" }).click();
    await page.says("l1, not serializable");
    expect(await page.locator(".report article").textContent()).toContain("by critic (s3) was lost to planner (s4)");
    await page.getByLabel("Tools that write").fill("write_file:text");
    await page.says('no string or number in "text"');
    await page.getByLabel("Tools that write").fill("write_file:path");
    await page.waitForURL(/write=write_file%3Apath/);
    await (await visit(page.url())).says("l1, not serializable");

    await page.getByLabel("Example").selectOption("Taking turns");
    await page.says("l4, serializable");
    expect([await page.getByLabel("Tools that read").count(), await page.evaluate("window.wasRun")]).toEqual([
      0,
      undefined,
    ]);
  });

  test("a link carries the trace and the policy, and their text stays text", async () => {
    const page = await visit(PATH);
    const op = (id, read_at, commit_at) => ({
      id: id + HOSTILE,
      agent: HOSTILE,
      read_set: [HOSTILE],
      write_set: [HOSTILE],
      read_at,
      commit_at,
    });
    const trace = JSON.stringify([
      op("a", "2026-03-14T09:00:00Z", "2026-03-14T09:00:09Z"),
      op("b", "2026-03-14T09:00:01Z", "2026-03-14T09:00:02Z"),
    ]);
    await traceBox(page).fill(trace);
    await page.getByLabel("Ask for approval").selectOption("l0");
    await page.waitForURL(/approval=l0.*onerror/);
    const other = await visit(page.url());
    await other.says("l1, not serializable. The gate says: fix automatically");
    expect(await traceBox(other).inputValue()).toBe(trace);
    expect(await other.locator(".report article").textContent()).toContain("<img src=x");
    await traceBox(other).fill(`{"id":"a"}\n${HOSTILE}`);
    await other.says(/line 2/i);
    expect([await other.evaluate("window.wasRun"), await other.locator(".playground img").count()]).toEqual([
      undefined,
      0,
    ]);
  });

  test.for(["drop", "paste"])(
    "a large trace that comes by %s is checked in a worker, and kept out of the text box",
    async (kind) => {
      const page = await visit(PATH);
      await page.says("l1");
      const box = traceBox(page);
      await box.evaluate((element, how) => {
        // Only a worker can still read a trace after this.
        JSON.parse = () => undefined;
        const line = (index) =>
          `{"id":"op${index}","read_set":["k"],"write_set":["k"],"read_at":${2 * index},"commit_at":${2 * index + 1}}`;
        const text = Array.from({ length: 50_000 }, (_, index) => line(index)).join("\r\n");
        const data = new DataTransfer();
        element.select();
        if (how === "drop") data.items.add(new File([text], "trace.jsonl"));
        else data.setData("text/plain", text);
        const usual = { bubbles: true, cancelable: true };
        element.dispatchEvent(
          how === "drop"
            ? new DragEvent(how, { ...usual, dataTransfer: data })
            : new ClipboardEvent(how, { ...usual, clipboardData: data }),
        );
      }, kind);
      await page.says("l4, serializable");
      expect([await page.locator(".report").textContent(), await box.inputValue()]).toEqual([
        expect.stringContaining("50,000 ops"),
        "",
      ]);
    },
  );

  test("the drawing follows the site's own switch to dark", async () => {
    const page = await visit(PATH, { colorScheme: "light", viewport: { width: 1400, height: 900 } });
    const ink = () => page.locator(".report").evaluate((element) => getComputedStyle(element).color);
    expect(await ink()).toBe("rgb(27, 34, 48)");
    await page.getByRole("switch").first().click();
    expect(await ink()).toBe("rgb(230, 234, 241)");
  });
});

test("the scheduler finds a lost update, which the keyboard steps through, and none behind a guard", async () => {
  const page = await visit("/playground/interleavings.html");
  const find = page.getByRole("button", { name: "Find a lost update" });
  await find.press("Enter");
  await page.says("2 agents each added one, but the counter is at 1");
  for (let step = 0; step < 5; step++) await page.getByRole("button", { name: "Next step" }).press("Space");
  expect((await page.locator(".steps tbody td").allTextContents()).filter((cell) => /\w \d/.test(cell))).toEqual([
    "reads 0",
    "reads 0",
    "writes 1",
    "writes 1",
  ]);
  expect(await page.locator("[aria-current=step] td").first().textContent()).toBe("4");
  for (const [program, verdict] of [
    ["Look again before writing", "lost an update"],
    ["Hold a lock", "No update is lost"],
    ["Write only if the version is unchanged", "No update is lost"],
  ]) {
    await page.getByLabel("Each agent's code").selectOption(program);
    await find.click();
    await page.says(verdict);
  }
});

test("the steps of three agents fit a phone with no word broken", async () => {
  const page = await visit("/playground/interleavings.html", PHONE);
  await page.getByLabel("Agents", { exact: true }).selectOption("Three");
  await page.getByRole("button", { name: "Find a lost update" }).click();
  await page.says("lost an update");
  for (let step = 0; step < 5; step++) await page.getByRole("button", { name: "Next step" }).press("Space");
  await expectToFitPhone(page, "the steps");
});

describe("the sync playground", () => {
  const PATH = "/playground/sync.html";
  const itemsOf = (page, label) => page.getByLabel(label).getByRole("listitem").allTextContents();

  test("shows the plan, the conflict copies and the kept versions, as text", async () => {
    const page = await visit(PATH);
    await page.says("1 conflict");
    expect(await page.getByLabel("The plan").textContent()).toMatch(
      /keep the local plan\.md as plan \(conflict\)\.md.*Move the remote draft\.md to report\.md/,
    );
    expect(await itemsOf(page, "Kept versions")).toEqual(["notes/api.md: 100 a minute", "old.log: done"]);
    await page.getByLabel("Local now").fill(`plan.md: ${HOSTILE}`);
    expect(await itemsOf(page, "Remote afterwards")).toEqual([
      "notes/api.md: 60 a minute",
      `plan (conflict).md: ${HOSTILE}`,
      "plan.md: ship on Tuesday",
    ]);
    await page.getByLabel("Local now").fill("/: x");
    await page.says("Local now, line 1");
    await page.reload();
    await page.says("Local now, line 1");
  });

  test("refuses a mass delete until it is allowed, and then keeps every file as a version", async () => {
    const page = await visit(PATH);
    const files = ["a: 1", "b: 2", "c: 3"];
    for (const label of ["At the last sync", "Remote now"]) await page.getByLabel(label).fill(files.join("\n"));
    await page.getByLabel("Local now").fill("");
    await page.says(/mass_delete.*3 of 3 files/);
    expect([await itemsOf(page, "The plan"), await itemsOf(page, "Remote afterwards")]).toEqual([[], files]);
    await page.getByLabel("--allow-mass-delete").check();
    await page.says("3 steps");
    expect([await itemsOf(page, "Kept versions"), await itemsOf(page, "Remote afterwards")]).toEqual([files, []]);
  });

  test("skips what the command never syncs, and says why", async () => {
    const page = await visit(PATH);
    for (const label of ["At the last sync", "Remote now"]) await page.getByLabel(label).fill("");
    const ignoreFile = ".noclobberignore: *.log\\n.env";
    const skipped = [".git/HEAD", ".noclobber/state", "app.db", "app.db-wal", "run.log", ".env", "x".repeat(256)];
    await page.getByLabel("Local now").fill([ignoreFile, "a: 1", ...skipped].join("\n"));
    expect(await itemsOf(page, "Remote afterwards")).toEqual([ignoreFile, "a: 1"]);
    const reasons = await itemsOf(page, "Skipped");
    expect(reasons).toHaveLength(skipped.length);
    expect(reasons).toContainEqual(expect.stringMatching(/^app\.db .*SQLite database/));
  });
});
