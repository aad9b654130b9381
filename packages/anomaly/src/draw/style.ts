import { Markup } from "./markup.js";

/** A report's stylesheet, for any page. Each kind of case sets `--kind`, which colours its arrows and its card. */
export const REPORT_STYLE = new Markup(`
.report { --page: light-dark(#fff, #12161d); --band: light-dark(#f3f5f8, #1b212b); --ink: light-dark(#1b2230, #e6eaf1);
  --soft: light-dark(#5a6578, #9aa6ba); --rule: light-dark(#d9dee7, #313a49); --bad: light-dark(#c2261d, #ff8078);
  --good: light-dark(#17753a, #5fd38a); --amber: light-dark(#9a5b00, #f0b34e); --violet: light-dark(#7a3cc4, #c39bff);
  --blue: light-dark(#1660c8, #7ab4ff); --teal: light-dark(#087078, #5ad2db);
  color: var(--ink); font: 16px/1.5 system-ui, sans-serif; overflow-wrap: anywhere;
  & :where(h1, h2, h3) { font-weight: bold; }
  & :where(h1) { margin: 0 0 .5rem; font-size: 1.7rem; line-height: 1.25; }
  & h2 { margin: 2.2rem 0 .6rem; font-size: 1.15rem; }
  & h3 { margin: 0; font-size: 1rem; color: var(--kind); }
  & p { margin: .5rem 0; }
  .bad { color: var(--bad); } .good { color: var(--good); } .doubtful { color: var(--amber); }
  .note, & h3 small { color: var(--soft); font-size: .875rem; font-weight: normal; }
  .stale_generation { --kind: var(--bad); } .causal_cascade { --kind: var(--violet); }
  .phantom_tool { --kind: var(--teal); } .tool_effect_reorder { --kind: var(--amber); }
  .serialization_cycle { --kind: var(--blue); }
  .legend span { margin-right: 1rem; white-space: nowrap; color: var(--kind, var(--soft)); }
  & article { margin: 1rem 0; padding: .8rem 1rem; border: 1px solid var(--rule); border-left: 4px solid var(--kind); border-radius: 6px; }
  & figure { margin: .6rem 0; max-height: 80vh; overflow: auto; border: 1px solid var(--rule); border-radius: 6px; }
  & svg { display: block; min-width: 100%; height: auto; font: 12px system-ui, sans-serif; }
  .lane rect { fill: var(--page); } .lane .even { fill: var(--band); }
  .lane text { fill: var(--ink); font-size: 13px; font-weight: 600; }
  .op { fill: var(--soft); stroke: var(--soft); opacity: .6; } .op.involved { fill: var(--ink); stroke: var(--ink); opacity: 1; }
  .op line { stroke-width: 3; } .op circle { stroke-width: 2; } .op .read { fill: var(--page); }
  .op text { fill: var(--soft); stroke: none; }
  .link path { fill: none; stroke: var(--kind); stroke-width: 2; } .link polygon { fill: var(--kind); }
  .link:hover path { stroke-width: 4; }
  & table { border-collapse: collapse; }
  & th, & td { padding: .25rem 1.5rem .25rem 0; text-align: left; border-bottom: 1px solid var(--rule); }
}
`);

/** The rest, for a page that is nothing but the report. */
export const PAGE_STYLE = new Markup(`
:root { color-scheme: light dark; }
body { margin: 0 auto; padding: 2rem 1rem 4rem; max-width: 59rem; background: var(--page); }
`);
