import { defineClientComponent, inBrowser, onContentUpdated, type Theme } from "vitepress";
import DefaultTheme from "vitepress/theme-without-fonts";
import "./site.css";

/** Highlights the table row that the address points to. CSS's `:target` cannot, since it ignores the router's moves. */
function highlightTargetRow(): void {
  document.querySelector("tr.is-target")?.classList.remove("is-target");
  if (location.hash !== "") document.getElementById(location.hash.slice(1))?.closest("tr")?.classList.add("is-target");
}

export default {
  extends: DefaultTheme,
  setup() {
    onContentUpdated(highlightTargetRow);
  },
  enhanceApp({ app, router }) {
    if (inBrowser) {
      addEventListener("hashchange", highlightTargetRow);
      router.onAfterRouteChange = highlightTargetRow;
    }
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
