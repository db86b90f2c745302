import { report } from "../../api/report.ts";
import { present, type ReportFlags } from "../present.ts";

export async function reportCommand(runs: string[], flags: ReportFlags): Promise<number> {
  return present(await report(runs), flags);
}
