import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { build } from "esbuild";
import { chromium } from "playwright-core";
import { onTestFinished } from "vitest";

/** A page in real Chromium, from `CHROMIUM` or the `PATH`, that lasts as long as the running test. */
export async function openPage(options) {
  const onPath = process.env.PATH.split(delimiter).flatMap((folder) =>
    ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)),
  );
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (executablePath === undefined)
    throw new Error("Chromium is not on the PATH. Install it, or set CHROMIUM to its program.");
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  onTestFinished(() => browser.close());
  return browser.newPage(options);
}

/** Bundles a module for the browser, runs it there, and returns what its default export gives. */
export async function runInBrowser(contents) {
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: import.meta.dirname },
    bundle: true,
    write: false,
    platform: "browser",
    globalName: "bundle",
  });
  const page = await openPage();
  await page.addScriptTag({ content: outputFiles[0].text });
  return page.evaluate("bundle.default()");
}
