import { openPage } from "@noclobber-tooling/testing/browser";
import { expect, test } from "vitest";
import { noclobber } from "../testing/cli.js";
import { clashInFile, createWorkspace, loseAttempt, openStore, startUi } from "../testing/ui.js";

/** The page of a new server. `faults` gathers its script errors, and its requests to anywhere else. */
async function openConsole(workspace, options) {
  const [ui, page] = await Promise.all([startUi(["--store", workspace.store], workspace.options), openPage(options)]);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(ui.url.origin) || faults.push(request.url()));
  await page.goto(ui.url.href);
  const click = (role, name) => page.getByRole(role, { name }).first().click();
  const see = (text) => page.getByText(text).first().waitFor();
  const row = (text) => page.locator(".row", { hasText: text }).first();
  return { ui, page, faults, click, see, row };
}

test("it says how to start, shows another process's commit as it happens, and says when it is not live", async () => {
  const workspace = createWorkspace();
  const { ui, page, faults, see, row } = await openConsole(workspace);
  await see("There is no memory yet");
  await see("noclobber guard install");
  // A laptop with no network tells its pages so, and loopback still works.
  await page.evaluate("dispatchEvent(new Event('offline'))");

  noclobber(["memory", "put", "plan", "ship on Friday", "--store", workspace.store, "--agent", "planner"]);
  await row("plan").click();
  await see('+ "ship on Friday"');
  await loseAttempt(await openStore(workspace.store), "plan", "planner", "critic");
  await clashInFile(workspace, "notes.md", "planner", "coder");
  await row("Loss").click();
  await see("noclobber guard restore");
  await see("+ line 3: by the first");
  expect(await page.locator(".lane-name").allTextContents()).toEqual(["coder", "critic", "planner"]);
  const middleOf = async (locator) => locator.boundingBox().then(({ y, height }) => Math.round(y + height / 2));
  for (const [kind, agent] of Object.entries({ conflict: "planner", merge: "coder", refusal: "coder", loss: "coder" }))
    expect(await middleOf(page.locator(`.lane-event .${kind}`))).toBe(
      await middleOf(page.locator(".lane-name", { hasText: agent })),
    );
  // The notices have a poll of their own, which may be behind the timeline's.
  await page.getByText("The guard is not installed").waitFor({ state: "detached" });
  expect(await page.locator("main > .notice").count()).toBe(0);

  // A suspended process refuses no request. It only falls silent.
  ui.child.kill("SIGSTOP");
  await see("This page is not live.");
  ui.child.kill("SIGCONT");
  await page.locator(".connection.live").waitFor();
  ui.child.kill("SIGKILL");
  await see("Is it still running?");
  expect(await page.locator("main.stale .row").count()).toBeGreaterThan(0);
  expect(faults).toEqual([]);
});

test("one agent is undone and the others' facts stay; a stale preview is refused; the undo is undone", async () => {
  const workspace = createWorkspace();
  const memory = await openStore(workspace.store);
  await memory.append("facts", "Ann likes tea", { agent: "scout" });
  await memory.append("facts", "Ann is a robot", { agent: "rogue" });
  await memory.append("facts", "Ann lives in Oslo", { agent: "clerk" });
  const { page, faults, click, see } = await openConsole(workspace);
  await click("link", /^rogue$/);
  await click("link", "Undo this agent");
  await see('- item 2: "Ann is a robot"');

  await memory.transact({ agent: "writer" }, async (tx) => tx.put("summary", (await tx.get("facts")).join(". ")));
  await page.getByRole("button", { name: "Undo" }).dblclick({ delay: 100 });
  await see("Nothing was done");
  expect(await page.getByRole("list", { name: "This work goes too" }).textContent()).toBe("1 commit by writer");
  expect(await memory.get("facts")).toHaveLength(3);

  await click("button", "Undo, with 1 more commit");
  await click("link", "Undo this undo");
  expect(await memory.get("facts")).toEqual(["Ann likes tea", "Ann lives in Oslo"]);
  expect(await memory.get("summary")).toBeUndefined();
  await see("This work comes back");
  await click("button", /^Undo$/);
  await see("Undo op6");
  expect(await memory.get("facts")).toEqual(["Ann likes tea", "Ann is a robot", "Ann lives in Oslo"]);
  expect(await memory.get("summary")).toContain("robot");
  expect(faults).toEqual([]);
});

test("by keyboard, a key is found and restored and effects are settled; reload and Back keep the place", async () => {
  const workspace = createWorkspace();
  const memory = (await openStore(workspace.store)).scope("acme");
  for (const key of ["notes/a", "notes/b", "other"]) await memory.put(key, { drink: "tea" });
  await memory.put("notes/b", { drink: "green tea" });
  await memory.transact((tx) => ["mail", "charge"].map((name) => tx.effect(name, {})));
  await memory.dispatch(() => Promise.reject(new Error("the service is down")), { maxAttempts: 1 });
  const { page, faults, see, row } = await openConsole(workspace);
  const press = (role, name) => page.getByRole(role, { name, disabled: false }).first().press("Enter");

  await page.getByLabel("Scope").selectOption("acme");
  await press("link", "Keys");
  await page.getByLabel("Search").pressSequentially("tea");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Tab");
  await page.keyboard.type("notes/");
  await page.locator(".rows:not(:has-text('other'))").waitFor();
  await page.keyboard.press("Tab");
  await page.keyboard.press("ArrowDown");
  await see('+ .drink: "green tea"');
  await press("link", "Restore this version");

  await page.reload();
  await see("Restore version 2 of notes/b");
  await page.keyboard.press("Escape");
  await page.locator("dialog").waitFor({ state: "detached" });
  expect(await page.getByLabel("Search").inputValue()).toBe("tea");
  expect(await row("notes/b").getAttribute("aria-current")).toBe("true");

  await press("link", "Effects");
  await press("button", "Retry");
  await page.getByRole("heading", { name: "mail" }).waitFor({ state: "detached" });
  await press("button", "Cancel it…");
  await press("button", "Cancel it for good");
  await see("No effect is parked.");
  expect((await memory.effects()).map(({ state }) => state)).toEqual(["pending", "cancelled"]);

  await page.goBack();
  await press("link", "Restore this version");
  await page.locator("dialog ins").waitFor();
  await press("button", "Restore");
  await see("by noclobber ui");
  expect(await memory.get("notes/b")).toEqual({ drink: "tea" });
  expect(faults).toEqual([]);
});

test("hostile names and values stay text, and with huge ones and many agents the page fits a phone", async () => {
  const workspace = createWorkspace();
  const memory = await openStore(workspace.store);
  const hostile = `"'><img src=x onerror=alert(1)>&lt;#&key=..%2F\u001b[2J\u202egnp`;
  const shown = hostile.replace("\u001b", "\\u001b").replace("\u202e", "\\u202e");
  const key = `../${hostile}`;
  const agent = `../../${hostile}`;
  await Promise.all(Array.from({ length: 60 }, (_, at) => memory.put(`n/${at}`, at, { agent: `${at}`.repeat(300) })));
  await memory.put(key, `${hostile}${"x".repeat(1_000_000)}`, { agent, text: false });
  await loseAttempt(memory, key, "other", agent);
  await memory.transact({ agent }, (tx) => tx.effect(hostile, hostile));
  await memory.dispatch(() => Promise.reject(new Error(hostile)), { maxAttempts: 1 });
  await clashInFile(workspace, hostile, agent, "other", hostile);
  const { page, faults, click, see, row } = await openConsole(workspace, { viewport: { width: 360, height: 640 } });
  const check = async (text) => {
    await page.getByText(text).filter({ visible: true }).first().waitFor();
    expect(await page.locator("body img").count()).toBe(0);
    const all = await page.locator("#page").innerHTML();
    expect([all.includes("\u001b"), all.includes("\u202e"), all.length < 500_000]).toEqual([false, false, true]);
    expect(await page.locator("main").evaluate((main) => main.scrollWidth)).toBe(360);
  };

  await check(`../../${shown}`);
  await row("Loss").click();
  await check(`+ line 3: ${shown}`);
  await click("link", "Hot spots");
  await check("Hottest files");
  await click("link", `../${shown}`);
  await check("This difference is shortened.");
  expect(await page.locator("h3").textContent()).toBe(`../${shown}`);
  await click("link", "Restore this version");
  await check(`Restore version 61 of ../${shown}`);
  await click("button", "Close");
  await click("link", "Effects");
  await see("Retry");
  await check(shown);
  expect(faults).toEqual([]);
});
