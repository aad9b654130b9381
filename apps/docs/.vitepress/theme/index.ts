import { defineClientComponent, type Theme } from "vitepress";
import DefaultTheme from "vitepress/theme-without-fonts";
import "./site.css";

export default {
  extends: DefaultTheme,
  enhanceApp({ app }) {
    app.component(
      "AnomalyPlayground",
      defineClientComponent(() => import("../../src/anomalies/playground.js")),
    );
    app.component(
      "InterleavingPlayground",
      defineClientComponent(() => import("../../src/interleavings/playground.js")),
    );
    app.component(
      "SyncPlayground",
      defineClientComponent(() => import("../../src/sync/playground.js")),
    );
  },
} satisfies Theme;
