import { counted, plain } from "../../lib/text/words.ts";
import { type DoctorOptions, doctor } from "../doctor/doctor.ts";
import type { DoctorFinding } from "../doctor/finding.ts";
import { EXIT, painterFor, printJson, TO_STDERR } from "../output.ts";

const HEADINGS = { sandbox: "Sandboxes", disk: "Disk", agent: "Agents", key: "Keys", model: "Models" };
const COLOURS = { ok: "green", warning: "yellow", fault: "red" } as const;

export async function doctorCommand({
  json,
  ...options
}: DoctorOptions & { json?: boolean }): Promise<number> {
  const checks = await doctor({ ...options, log: TO_STDERR });
  const faults = checks.filter(({ status }) => status === "fault").length;
  if (json) printJson({ format: 1, ok: faults === 0, checks });
  else
    process.stdout.write(
      `${render(checks).join("\n")}\n${faults > 0 ? `${counted(faults, "fault")} to fix.` : "Ready to run."}\n`,
    );
  return faults > 0 ? EXIT.incomplete : EXIT.finished;
}

function render(checks: DoctorFinding[]): string[] {
  const paint = painterFor(process.stdout);
  const width = Math.max(...checks.map(({ name }) => name.length));
  return Object.entries(HEADINGS)
    .filter(([area]) => checks.some((check) => check.area === area))
    .flatMap(([area, heading]) => [
      paint("bold", heading),
      ...checks
        .filter((check) => check.area === area)
        .flatMap(({ name, status, message, fix }) => [
          `  ${paint(COLOURS[status], status.padEnd(7))}  ${plain(name).padEnd(width)}  ${plain(message)}`,
          ...(fix ? [`${" ".repeat(width + 13)}${paint("bold", `$ ${fix}`)}`] : []),
        ]),
      "",
    ]);
}
