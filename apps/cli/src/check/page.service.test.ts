import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { scratchFolder } from "@noclobber-tooling/testing";
import { openPage } from "@noclobber-tooling/testing/browser";
import { expect, test } from "vitest";
import { LOST, namedWith, noclobber, op, SKEW, saved } from "../testing/cli.js";

async function pageOf(ops, options) {
  const path = join(scratchFolder(), "report.html");
  expect(noclobber(["check", saved(ops), "--html", path]).status).toBe(1);
  const page = await openPage(options);
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(pathToFileURL(path).href);
  expect(requests).toEqual([pathToFileURL(path).href]);
  return { page, overview: page.locator("svg").first() };
}

test("the page gives the verdict, a lane for each agent, and an arrow from the lost write to the one that replaced it", async () => {
  const { page, overview } = await pageOf([...LOST, op("c", "carol", ["other"], [], 1, 9)]);
  expect(await page.locator("h1").textContent()).toBe("Not safe: a write was lost.");
  expect(await overview.locator(".lane text").allTextContents()).toEqual(["alice", "carol", "bob"]);
  const commitOf = async (agent) => {
    const dot = overview.locator(".op", { hasText: agent }).locator("circle:not(.read)");
    return [Number(await dot.getAttribute("cx")), Number(await dot.getAttribute("cy"))];
  };
  const [start, end] = await overview
    .locator(".link.stale_generation path")
    .evaluate((path) => [0, path.getTotalLength()].map((at) => path.getPointAtLength(at)).map(({ x, y }) => [x, y]));
  expect(start).toEqual(await commitOf("bob"));
  expect(end[0]).toBeCloseTo((await commitOf("alice"))[0], 0);
});

test("a cycle is drawn edge by edge, and the page fits a phone", async () => {
  const { page, overview } = await pageOf(SKEW, { viewport: { width: 360, height: 640 } });
  expect(await overview.locator(".link.serialization_cycle path").count()).toBe(2);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
});

test("markup in a trace stays text", async () => {
  const markup = `"'></title></text></svg><img src=x><script>1</script>&lt;`;
  const { page } = await pageOf(namedWith(markup));
  expect(await page.locator("img, script").count()).toBe(0);
  expect(await page.locator("td").first().textContent()).toBe(markup);
  expect(await page.locator("article svg").getAttribute("aria-label")).toContain(markup);
});

test("of a large trace, only the ops of the findings are drawn", async () => {
  const quiet = Array.from({ length: 5000 }, (_, index) =>
    op(`op${index}`, `agent${index}`, ["k"], ["k"], 10 + 2 * index, 11 + 2 * index),
  );
  const { overview } = await pageOf([...quiet, ...LOST]);
  expect(await overview.locator(".op").count()).toBe(2);
});
