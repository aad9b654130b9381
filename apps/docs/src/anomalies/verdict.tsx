// Says what a check found, and what its level and the gate's decision mean.
import type { Level, Model } from "@noclobber/anomaly";
import { LEVELS, REPORT_STYLE, titleOfLevel } from "@noclobber/anomaly/internal";
import type { VNode } from "vue";
import { Menu } from "../controls.js";
import type { CheckResult, Verdict } from "./check.js";
import type { Thresholds } from "./link.js";

function nameLevel(level: Level, model: Model): string {
  return titleOfLevel(level, model) ?? "None of these four";
}

function describeDecision({ remediations, warnings }: Verdict): string {
  const dispositions = new Set(remediations.map(({ disposition }) => disposition));
  if (dispositions.has("abort")) return "abort";
  if (dispositions.has("require_approval")) return "ask for approval";
  if (dispositions.has("auto_remediate")) return "fix automatically";
  return warnings.length === 0 ? "go on" : "read the warnings first";
}

function summarize(result: CheckResult | null): { text: string; tone: string } {
  if (result === null) return { text: "Checking…", tone: "" };
  if ("error" in result) return { text: result.error, tone: "is-bad" };
  const { level, serializable, warnings } = result.verdict;
  const text = `Level ${level}, ${serializable ? "" : "not "}serializable. The gate says: ${describeDecision(result.verdict)}.`;
  if (!serializable) return { text, tone: "is-bad" };
  return { text, tone: warnings.length === 0 ? "is-good" : "is-doubtful" };
}

/** The result in one line. It is null while a check runs. */
export function Status({ result }: { result: CheckResult | null }): VNode {
  const { text, tone } = summarize(result);
  return (
    <p class={["verdict", tone]} role="status">
      <strong>{text}</strong>
    </p>
  );
}

/** The five levels, with the verdict's own marked. The two models of a trace order their anomalies differently. */
export function LevelScale({ verdict }: { verdict: Verdict | null }): VNode {
  return (
    <section aria-label="Levels">
      <ol class="levels">
        {LEVELS.map((level) => (
          <li key={level} aria-current={level === verdict?.level}>
            <strong>{level}</strong> {nameLevel(level, verdict?.model ?? "schedule")}
          </li>
        ))}
      </ol>
      <p class="hint">
        A run gets the level of its worst anomaly. It is serializable if its ops could have run one at a time with the
        same result. Even a run at l4 can fail that test: see the example "Write skew".
      </p>
    </section>
  );
}

interface GateProps {
  thresholds: Thresholds;
  change(changes: Partial<Thresholds>): void;
}

export function GateForm({ thresholds, change }: GateProps): VNode {
  const renderMenu = (name: keyof Thresholds, label: string): VNode => (
    <Menu<Level>
      label={label}
      options={LEVELS}
      // The gate ranks anomalies as the schedule model does, whatever the trace's model.
      describe={(level) => `${level}: ${titleOfLevel(level, "schedule") ?? "Any anomaly"}`}
      value={thresholds[name]}
      choose={(level) => change({ [name]: level })}
    />
  );
  return (
    <section class="row" aria-label="The gate">
      {renderMenu("abort", "Abort at or below")}
      {renderMenu("approval", "Ask for approval at or below")}
      <p class="hint beside">
        The gate is your policy for an anomaly: abort the run, or ask a person. Above both levels, it lets the fix be
        made automatically.
      </p>
    </section>
  );
}

/** Follows a card's link to the timeline by hand, because this page's address holds the trace and must not change. */
function showInTimeline(event: MouseEvent): void {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  const target = link && document.getElementById(link.hash.slice(1));
  if (target === null) return;
  event.preventDefault();
  document.querySelector(".report .selected")?.classList.remove("selected");
  target.classList.add("selected");
  target.closest("figure")?.focus({ preventScroll: true });
  target.scrollIntoView({ block: "center", inline: "center" });
}

/** The page that `noclobber check --html` writes. VitePress leaves the links inside `vp-raw` alone. */
export function FullReport({ verdict }: { verdict: Verdict }): VNode {
  return (
    <div>
      <style>{REPORT_STYLE.text}</style>
      {/* biome-ignore lint/a11y: the clicks come from links, which the keyboard can press too. */}
      <div class="report vp-raw" innerHTML={verdict.reportHtml} onClick={showInTimeline} />
    </div>
  );
}
