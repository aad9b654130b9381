import { explore, type Result } from "@noclobber/stress/scheduler";
import { pluralize } from "@noclobber/text";
import { defineComponent, onUnmounted, ref, shallowRef, type VNode, watch } from "vue";
import { Choice } from "../choice.js";
import { type Moment, PROGRAMS, scenarioOf } from "./scenarios.js";

const TEAMS: Record<string, string[]> = { Two: ["planner", "critic"], Three: ["planner", "critic", "tester"] };

function verdictOf({ verdict, runs, explanation, failure }: Result): string {
  if (failure !== undefined) return `Schedule ${runs} lost an update: ${failure.error.replace("AssertionError: ", "")}`;
  return verdict === "passed" ? `No update is lost, in any of the ${pluralize(runs, "schedule")}.` : explanation;
}

function Steps({ agents, moments, at }: { agents: string[]; moments: Moment[]; at: number }): VNode {
  return (
    <table class="steps">
      <thead>
        <tr>
          {["Step", ...agents, "Counter"].map((name) => (
            <th key={name}>{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {moments.map(({ task, says, count: counter }, index) => (
          <tr key={index} aria-current={index === at ? "step" : undefined} class={{ "is-later": index > at }}>
            <td>{index + 1}</td>
            {agents.map((name) => (
              <td key={name}>{name === task ? (index > at ? "…" : says) : ""}</td>
            ))}
            <td>{index > at ? "" : counter}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export default defineComponent(() => {
  const [program, team] = [ref("Read, then write"), ref("Two")];
  const [status, result, moments, at] = [ref(""), shallowRef<Result | null>(null), shallowRef<Moment[]>([]), ref(0)];
  let stopping = new AbortController();

  const clear = (): void => {
    stopping.abort();
    stopping = new AbortController();
    [status.value, result.value, moments.value, at.value] = ["", null, [], 0];
  };
  watch([program, team], clear);
  onUnmounted(clear);

  const search = async (): Promise<void> => {
    clear();
    status.value = "Searching…";
    const { signal } = stopping;
    let last: Moment[] = [];
    const scenario = scenarioOf(program.value, TEAMS[team.value] as string[], (own) => (last = own));
    try {
      const found = await explore(scenario, { signal });
      if (found.failure?.replay) await explore(scenario, { replay: found.failure.replay, signal });
      [status.value, result.value, moments.value] = [verdictOf(found), found, found.failure ? last : []];
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  };
  const stepper = (label: string, by: number): VNode => {
    const isPossible = moments.value[at.value + by] !== undefined;
    // It stays focusable, so that the keyboard does not lose its place at the last step.
    return (
      <button type="button" aria-disabled={!isPossible} onClick={() => (at.value += isPossible ? by : 0)}>
        {label}
      </button>
    );
  };

  return () => {
    const now = moments.value[at.value];
    return (
      <div>
        <div class="row">
          <Choice
            label="Each agent's code"
            options={Object.keys(PROGRAMS)}
            value={program.value}
            choose={(name) => (program.value = name)}
          />
          <Choice
            label="Agents"
            options={Object.keys(TEAMS)}
            value={team.value}
            choose={(name) => (team.value = name)}
          />
          <button type="button" class="main" onClick={search}>
            Find a lost update
          </button>
        </div>
        <pre>{PROGRAMS[program.value]?.code}</pre>
        <p
          role="status"
          class={["verdict", result.value && (result.value.verdict === "passed" ? "is-good" : "is-bad")]}
        >
          <strong>{status.value || "The scheduler will try every order of the agents' steps."}</strong>
        </p>
        {now && (
          <div>
            <div class="row">
              {stepper("Previous step", -1)}
              {stepper("Next step", 1)}
              <span aria-live="polite">{`Step ${at.value + 1} of ${moments.value.length}: ${now.task} ${now.says}.`}</span>
            </div>
            <Steps agents={TEAMS[team.value] as string[]} moments={moments.value} at={at.value} />
            <p class="hint">{`The token ${result.value?.failure?.replay} replays exactly this schedule.`}</p>
          </div>
        )}
      </div>
    );
  };
});
