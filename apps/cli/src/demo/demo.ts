import { analyze, createRecorder, gate } from "@noclobber/anomaly";
import { renderText } from "../check/text.js";
import { EXIT, type ExitCode } from "../errors.js";
import { align, paragraph } from "../terminal/layout.js";
import { colors, printJson, printLines } from "../terminal/output.js";
import { runTeam } from "./team.js";

/** `noclobber demo`. Lost writes are its point, so it exits 0. */
export async function demo({ json }: { json?: boolean }): Promise<ExitCode> {
  // One process needs no shared clock, and small times are easier to read.
  let tick = 0;
  const recorder = createRecorder({ clock: () => ++tick });
  const notes = await runTeam(recorder);
  const report = analyze(recorder.ops());
  const decision = gate(report);
  if (json) {
    printJson({ notes, ops: recorder.ops(), report: { ...report, gate: decision } });
    return EXIT.good;
  }

  const rows = align(notes.map(({ agent, note }) => [agent, note]));
  printLines([
    paragraph(
      `${notes.length} agents run at once on a plain store. Each reads the shared notes, thinks, and adds one.`,
    ),
    "",
    ...notes.map(
      ({ kept }, index) => `   ${kept ? colors.green("kept") : colors.red("LOST")}  ${rows[index]?.join("  ")}`,
    ),
    "",
    paragraph(
      `The store acknowledged ${notes.length} notes and kept ${notes.filter(({ kept }) => kept).length}. No agent got an error.`,
    ),
    paragraph("The run was recorded, and this is what noclobber check finds in its trace:"),
    "",
    ...renderText(report, decision, Number.POSITIVE_INFINITY),
    "",
    paragraph("Next: record your own agents with @noclobber/anomaly, and run noclobber check on the trace."),
  ]);
  return EXIT.good;
}
