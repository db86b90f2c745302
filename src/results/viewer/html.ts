import type { Context } from "../../engine/context.ts";
import type { Report } from "../report/report.ts";
import { folderSource } from "./folder-source.ts";
import { renderOffline } from "./offline.ts";

/** The viewer's pages for a report, as one file that needs no server and no network. */
export function reportHtml(report: Report, context: Context, metrics: string[] = []): Promise<string> {
  return renderOffline(folderSource(report, context, metrics));
}
