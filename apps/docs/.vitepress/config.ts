import { defineConfig } from "vitepress";
import { nav, sidebar } from "./navigation.js";
import { definingRows, search } from "./search.js";
import { stackableTables, unbrokenCode } from "./small-screens.js";

export default defineConfig({
  title: "noclobber",
  description: "Shared state for parallel AI agents that never silently loses a write",
  srcDir: "pages",
  outDir: "dist",
  head: [["link", { rel: "icon", href: "/logo.svg" }]],
  markdown: { config: (md) => md.use(definingRows).use(stackableTables).use(unbrokenCode) },
  vite: { esbuild: { jsx: "automatic", jsxImportSource: "vue" }, worker: { format: "es" } },
  themeConfig: {
    logo: "/logo.svg",
    search,
    outline: [2, 3],
    nav,
    sidebar,
  },
});
