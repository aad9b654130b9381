import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { scratchFolder } from "@noclobber-tooling/testing";
import { launchChromium } from "@noclobber-tooling/testing/chromium";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { LOST, lostUpdateNamed, noclobber, op, SKEW, saveFile } from "../testing/cli.js";

const PHONE = { viewport: { width: 360, height: 640 } };
const LAPTOP = { viewport: { width: 1280, height: 800 } };

const browser = await launchChromium();
afterAll(() => browser.close());

/** Opens the page that `check --html` writes for some ops, and gives the report of `--json` with it. */
async function openReport(ops, { flags = [], ...options } = {}) {
  const path = join(scratchFolder(), "report.html");
  const { status, json: report } = noclobber(["check", saveFile(ops), "--html", path, "--json", ...flags]);
  expect(status).toBe(1);
  const page = await browser.newPage(options);
  onTestFinished(() => page.close());
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(pathToFileURL(path).href);
  expect(requests).toEqual([pathToFileURL(path).href]);
  return { page, report, overview: page.locator("figure").first() };
}

/** Eight agents that each edit one of three keys 25 times, all at once. */
const BUSY = Array.from({ length: 200 }, (_, index) => {
  const key = `key${(index ** 2 + Math.floor(index / 7)) % 3}`;
  return op(`op${index}`, `research-subagent-worker-${index % 8}`, [key], [key], 2 * index, 2 * index + 13);
});

const lostWriters = ({ anomalies }) =>
  new Set(anomalies.filter(({ anomaly }) => anomaly === "stale_generation").map(({ ops }) => ops[1]));

async function idsOf(bars) {
  return new Set((await bars.locator("title").allTextContents()).map((title) => /\((.*?)\)/.exec(title)[1]));
}

function centreOf(locator) {
  return locator.evaluate((element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return { x: x + width / 2, y: y + height / 2 };
  });
}

test("the page gives the verdict, a lane for each agent, and an arrow from the lost write to the one that replaced it", async () => {
  const { page, overview } = await openReport([...LOST, op("c", "carol", ["other"], [], 1, 9)]);
  expect(await page.locator("h1").textContent()).toBe("Not safe: a write was lost.");
  expect(await overview.locator(".names div").allTextContents()).toEqual(["alice", "carol", "bob"]);
  const commitOf = (agent) => centreOf(overview.locator(".op", { hasText: agent }).locator(".commit"));
  const [start, end] = await overview
    .locator(".case.stale_generation path")
    .evaluate((path) =>
      [0, path.getTotalLength()]
        .map((length) => path.getPointAtLength(length).matrixTransform(path.getScreenCTM()))
        .map(({ x, y }) => ({ x, y })),
    );
  expect(start.x).toBeCloseTo((await commitOf("bob")).x, 0);
  expect(start.y).toBeCloseTo((await commitOf("bob")).y, 0);
  expect(end.x).toBeCloseTo((await commitOf("alice")).x, 0);
  expect(await idsOf(overview.locator(".op.lost"))).toEqual(new Set(["b"]));
});

test("a cycle is drawn edge by edge, and the page and its pictures fit a phone", async () => {
  const { page, overview } = await openReport(SKEW, PHONE);
  expect(await overview.locator(".case.serialization_cycle path").count()).toBe(2);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
  const overflows = (figures) => figures.map((figure) => figure.scrollWidth - figure.clientWidth);
  expect(await page.locator("figure").evaluateAll(overflows)).toEqual([0, 0]);
});

test("markup in a trace stays text", async () => {
  const markup = `"'></title></text></svg><img src=x><script>1</script>&lt;`;
  const { page } = await openReport(lostUpdateNamed(markup));
  expect(await page.locator("img, script").count()).toBe(0);
  expect(await page.locator("td").first().textContent()).toBe(markup);
  expect(await page.locator("article svg[role=img]").getAttribute("aria-label")).toContain(markup);
});

test("of a large trace, only the ops of the findings are drawn", async () => {
  const quiet = Array.from({ length: 5000 }, (_, index) =>
    op(`op${index}`, `agent${index}`, ["k"], ["k"], 10 + 2 * index, 11 + 2 * index),
  );
  const { overview } = await openReport([...quiet, ...LOST]);
  expect(await overview.locator(".op").count()).toBe(2);
});

describe("in a busy run", () => {
  const quiet = Array.from({ length: 200 }, (_, index) => op(`quiet${index}`, "reader", ["other"], [], index, index));

  test.for([
    ["that is drawn whole", BUSY],
    ["that is too large to draw whole", [...BUSY, ...quiet]],
  ])("%s, every lost write is marked, though few get a card", async ([, ops]) => {
    const { page, overview, report } = await openReport(ops);
    expect(report.truncated).toBe(false);
    expect(lostWriters(report).size).toBeGreaterThan(await page.locator("article").count());
    expect(await idsOf(overview.locator(".op.lost"))).toEqual(lostWriters(report));
  });

  test("whose findings were cut off, no op is drawn as clean, and the page says that marks may be missing", async () => {
    const { page, overview, report } = await openReport(BUSY, { flags: ["--max-findings", "20"] });
    expect(await idsOf(overview.locator(".op.lost"))).toEqual(lostWriters(report));
    expect(await overview.locator(".op:not(.involved)").count()).toBe(0);
    expect(await page.locator("p.doubtful").textContent()).toContain("--max-findings");
  });

  test.for([
    ["laptop", LAPTOP],
    ["phone", PHONE],
  ])("on a %s, a card's link brings its ops into view, beside the agents' whole names", async ([, screen]) => {
    const { page, overview } = await openReport(BUSY, screen);
    expect(await overview.evaluate((figure) => figure.scrollWidth)).toBeLessThan(3500);
    const cards = page.locator("article");
    const targets = await cards
      .locator("a")
      .evaluateAll((links) => links.map(({ hash }) => !!document.querySelector(hash)));
    expect(targets).toEqual(Array(await cards.count()).fill(true));

    const card = cards.filter({ hasText: "Lost write" }).last();
    await card.getByRole("link", { name: "Show in the timeline" }).click();
    const selected = overview.locator(":target");
    expect(await selected.locator("title").textContent()).toContain(await card.locator("p").first().textContent());
    expect(await overview.evaluate((figure) => figure.scrollLeft)).toBeGreaterThan(0);
    const figure = await overview.boundingBox();
    const names = await overview.locator(".names").boundingBox();
    const { x, y } = await centreOf(selected);
    expect(names.x).toBeCloseTo(figure.x + 1, 0);
    expect([x > names.x + names.width, x < figure.x + figure.width]).toEqual([true, true]);
    expect([y > 0, y < screen.viewport.height]).toEqual([true, true]);
    const shownNames = await overview
      .locator(".names div")
      .evaluateAll((cells) =>
        cells.filter((cell) => cell.scrollHeight <= cell.clientHeight).map((cell) => cell.textContent),
      );
    expect(shownNames).toEqual([...new Set(BUSY.map(({ agent }) => agent))]);
  });
});

test("long names are shortened so that they still differ", async () => {
  const filler = "-of-the-quarterly-report-pipeline-";
  const agents = ["a", "b"].flatMap((letter) => [
    `${letter}${filler}${filler}`,
    `${filler}${letter}${filler}`,
    `${filler}${filler}${letter}`,
    `${filler}c${filler}${letter}${filler}`,
  ]);
  const { overview } = await openReport(
    agents.map((agent, index) => op(agent, agent, ["k"], ["k"], index, 20 + index)),
  );
  for (const selector of [".names div", ".op text"]) {
    const labels = await overview.locator(selector).allTextContents();
    expect(new Set(labels).size).toBe(agents.length);
    expect(Math.max(...labels.map((label) => label.length))).toBeLessThan(35);
  }
});
