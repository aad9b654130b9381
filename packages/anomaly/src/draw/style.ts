import { Markup } from "./markup.js";

/**
 * A report's stylesheet, for any page. Each kind of case sets `--kind`, which colours its arrows and its card.
 * A case of the timeline is highlighted when it is the address's target. A page that uses its address for something
 * else gives the case the class `selected`.
 */
export const REPORT_STYLE = new Markup(`
.report {
  --page: light-dark(#fff, #12161d);
  --band: light-dark(#f3f5f8, #1b212b);
  --ink: light-dark(#1b2230, #e6eaf1);
  --soft: light-dark(#5a6578, #9aa6ba);
  --rule: light-dark(#d9dee7, #313a49);
  --bad: light-dark(#c2261d, #ff8078);
  --good: light-dark(#17753a, #5fd38a);
  --amber: light-dark(#9a5b00, #f0b34e);
  --violet: light-dark(#7a3cc4, #c39bff);
  --blue: light-dark(#1660c8, #7ab4ff);
  --teal: light-dark(#087078, #5ad2db);
  color: var(--ink);
  font: 16px/1.5 system-ui, sans-serif;
  overflow-wrap: break-word;

  & :where(h1, h2, h3) { font-weight: bold; }
  & :where(h1) { margin: 0 0 .5rem; font-size: 1.7rem; line-height: 1.25; }
  & h2 { margin: 2.2rem 0 .6rem; font-size: 1.15rem; }
  & h3 { margin: 0; font-size: 1rem; color: var(--kind); }
  & p { margin: .5rem 0; }
  & a { color: var(--blue); }
  & code { white-space: nowrap; }
  .bad { color: var(--bad); }
  .good { color: var(--good); }
  .doubtful { color: var(--amber); }
  .note, & h3 small { color: var(--soft); font-size: .875rem; font-weight: normal; }

  .stale_generation { --kind: var(--bad); }
  .causal_cascade { --kind: var(--violet); }
  .phantom_tool { --kind: var(--teal); }
  .tool_effect_reorder { --kind: var(--amber); }
  .serialization_cycle { --kind: var(--blue); }
  .legend { display: flex; flex-wrap: wrap; gap: 0 1rem; }
  .legend span { color: var(--kind, var(--soft)); }
  & article { margin: 1rem 0; padding: .8rem 1rem; border: 1px solid var(--rule); border-left: 4px solid var(--kind); border-radius: 6px; }

  & figure { margin: .6rem 0; max-height: 80vh; overflow: auto; scroll-padding: 2rem 12% 2rem 42%; container-type: inline-size; border: 1px solid var(--rule); border-radius: 6px; background: var(--page); }
  .timeline { display: flex; width: max-content; min-width: 100%; }
  .names { position: sticky; left: 0; z-index: 1; max-width: min(15rem, 36cqw); border-right: 1px solid var(--rule); background: var(--page); font: 600 12px/14px system-ui, sans-serif; }
  .names div { display: flex; align-items: center; padding: 0 .5rem; overflow: hidden; overflow-wrap: anywhere; }
  .names div:nth-child(odd) { background: var(--band); }
  .plot { box-sizing: content-box; flex: 1; width: 0; padding: 0 16px; overflow: clip; }
  & svg { display: block; overflow: visible; font: 12px system-ui, sans-serif; }
  .band { fill: var(--band); }

  .op { color: var(--soft); fill: currentColor; stroke: currentColor; stroke-width: 2; opacity: .6; }
  .op.involved { color: var(--ink); opacity: 1; }
  .op.lost { color: var(--bad); }
  .op line, .op path { stroke-width: 3; }
  .op .read { fill: var(--page); }
  .op text { fill: var(--soft); stroke: none; }
  .case path { fill: none; stroke: var(--kind); stroke-width: 1.5; vector-effect: non-scaling-stroke; }
  .case polygon { fill: var(--kind); }
  .case line { visibility: hidden; stroke: var(--kind); stroke-width: 22; stroke-linecap: round; opacity: .25; }
  .case:is(:target, .selected) line { visibility: visible; }
  .case:is(:hover, :target, .selected) path { stroke-width: 3; }
  .crowded .case:not(:hover, :target, .selected) { stroke-opacity: .35; fill-opacity: .35; }
  .plot:has(:target, .selected) .case:not(:target, .selected) { stroke-opacity: .15; fill-opacity: .15; }

  & table { display: block; overflow-x: auto; border-collapse: collapse; }
  & th, & td { padding: .25rem 1.5rem .25rem 0; text-align: left; border-bottom: 1px solid var(--rule); }
}
`);

/** What a page needs besides, if it is nothing but the report. */
export const PAGE_STYLE = new Markup(`
:root { color-scheme: light dark; scroll-padding-top: 40vh; }
body { margin: 0 auto; padding: 2rem 1rem 4rem; max-width: 59rem; background: var(--page); }
`);
