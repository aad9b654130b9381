import { defineConfig } from "vitepress";
import { nav, sidebar } from "./navigation.js";

export default defineConfig({
  title: "noclobber",
  description: "Shared state for parallel AI agents that never silently loses a write",
  srcDir: "pages",
  outDir: "dist",
  head: [["link", { rel: "icon", href: "/logo.svg" }]],
  vite: { esbuild: { jsx: "automatic", jsxImportSource: "vue" }, worker: { format: "es" } },
  themeConfig: {
    logo: "/logo.svg",
    search: { provider: "local" },
    outline: [2, 3],
    nav,
    sidebar,
  },
});
