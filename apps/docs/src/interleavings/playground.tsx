import { explore, type Result } from "@noclobber/stress/scheduler";
import { pluralize } from "@noclobber/text";
import { defineComponent, onUnmounted, ref, shallowRef, type VNode, watch } from "vue";
import { Button, Menu } from "../controls.js";
import { createScenario, type LoggedStep, PROGRAMS } from "./scenarios.js";

const TEAMS: Record<string, string[]> = { Two: ["planner", "critic"], Three: ["planner", "critic", "tester"] };

function describeResult({ verdict, runs, explanation, failure }: Result): string {
  if (failure !== undefined) return `Schedule ${runs} lost an update: ${failure.error.replace("AssertionError: ", "")}`;
  return verdict === "passed" ? `No update is lost, in any of the ${pluralize(runs, "schedule")}.` : explanation;
}

interface StepTableProps {
  agents: readonly string[];
  steps: readonly LoggedStep[];
  currentIndex: number;
}

/** A column for each agent. The steps after the current one show only whose turn they are. */
function StepTable({ agents, steps, currentIndex }: StepTableProps): VNode {
  const renderRow = ({ agent, description, count }: LoggedStep, index: number): VNode => {
    const isLater = index > currentIndex;
    const text = isLater ? "…" : description;
    return (
      <tr key={index} aria-current={index === currentIndex ? "step" : undefined} class={{ "is-later": isLater }}>
        <td>{index + 1}</td>
        {agents.map((name) => (
          <td key={name}>{name === agent ? text : ""}</td>
        ))}
        <td>{isLater ? "" : count}</td>
      </tr>
    );
  };
  return (
    <table class="steps">
      <thead>
        <tr>
          {["Step", ...agents, "Counter"].map((name) => (
            <th key={name}>{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>{steps.map(renderRow)}</tbody>
    </table>
  );
}

export default defineComponent(() => {
  const programName = ref("Read, then write");
  const teamName = ref("Two");
  const status = ref("");
  const result = shallowRef<Result | null>(null);
  /** The steps of the schedule that lost an update, if one did. */
  const steps = shallowRef<readonly LoggedStep[]>([]);
  const currentIndex = ref(0);
  let searching = new AbortController();
  const agents = (): string[] => TEAMS[teamName.value] ?? [];

  const reset = (): void => {
    searching.abort();
    searching = new AbortController();
    status.value = "";
    result.value = null;
    steps.value = [];
    currentIndex.value = 0;
  };
  watch([programName, teamName], reset);
  onUnmounted(reset);

  const search = async (): Promise<void> => {
    const program = PROGRAMS[programName.value];
    if (program === undefined) return;
    reset();
    status.value = "Searching…";
    const { signal } = searching;
    let lastLog: readonly LoggedStep[] = [];
    const scenario = createScenario(program, agents(), (log) => (lastLog = log));
    try {
      const found = await explore(scenario, { signal });
      // Shrinking ends on any schedule, so the failing one is run again for its log.
      if (found.failure?.replay) await explore(scenario, { replay: found.failure.replay, signal });
      status.value = describeResult(found);
      result.value = found;
      steps.value = found.failure ? lastLog : [];
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  };

  const renderStepButton = (label: string, offset: number): VNode => (
    <Button
      label={label}
      isEnabled={steps.value[currentIndex.value + offset] !== undefined}
      press={() => (currentIndex.value += offset)}
    />
  );

  return () => {
    const current = steps.value[currentIndex.value];
    const tone = result.value?.verdict === "passed" ? "is-good" : "is-bad";
    return (
      <div>
        <div class="row">
          <Menu
            label="Each agent's code"
            options={Object.keys(PROGRAMS)}
            value={programName.value}
            choose={(name) => (programName.value = name)}
          />
          <Menu
            label="Agents"
            options={Object.keys(TEAMS)}
            value={teamName.value}
            choose={(name) => (teamName.value = name)}
          />
          <button type="button" class="main" onClick={search}>
            Find a lost update
          </button>
        </div>
        <pre>{PROGRAMS[programName.value]?.code}</pre>
        <p role="status" class={["verdict", result.value !== null && tone]}>
          <strong>{status.value || "The scheduler will try every order of the agents' steps."}</strong>
        </p>
        {current && (
          <div>
            <div class="row">
              {renderStepButton("Previous step", -1)}
              {renderStepButton("Next step", 1)}
              <span aria-live="polite">{`Step ${currentIndex.value + 1} of ${steps.value.length}: ${current.agent} ${current.description}.`}</span>
            </div>
            <StepTable agents={agents()} steps={steps.value} currentIndex={currentIndex.value} />
            <p class="hint">{`The token ${result.value?.failure?.replay} replays exactly this schedule.`}</p>
          </div>
        )}
      </div>
    );
  };
});
