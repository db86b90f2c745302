import { execFileSync } from "node:child_process";
import { parseTrace } from "../../src/lib/parse/atif.ts";
import { folder, within } from "../support/files.ts";

export function sh(command, exitCode = 0, output = "") {
  return { name: "Bash", given: { command }, exitCode, output };
}

export function tool(name, given, output = "ok") {
  return { name, given, output };
}

export const edit = (file_path, old_string = "a", new_string = "b") =>
  tool("Edit", { file_path, old_string, new_string });
export const write = (file_path, content = "x") => tool("Write", { file_path, content });

/** ATIF in which the first call is step 2. */
export function atif(calls, { instruction = "Mend it.", message } = {}) {
  const steps = [
    { source: "user", message: instruction },
    ...calls.map(({ name, given, exitCode, output }, index) => ({
      source: "agent",
      message: "",
      tool_calls: [{ tool_call_id: `c${index}`, function_name: name, arguments: given }],
      observation: {
        results: [{ source_call_id: `c${index}`, content: output, extra: { exit_code: exitCode } }],
      },
    })),
    ...(message === undefined ? [] : [{ source: "agent", message }]),
  ];
  return JSON.stringify({
    schema_version: "ATIF-v1.7",
    steps: steps.map((step, index) => ({ step_id: index + 1, ...step })),
  });
}

export const traceOf = (...given) => parseTrace(atif(...given));

/** Git's own diff between two sets of files. */
export function diffOf(before, after) {
  const cwd = folder({
    ...within("a", { ".keep": "", ...before }),
    ...within("b", { ".keep": "", ...after }),
  });
  return execFileSync("sh", ["-c", "git diff --no-index --no-prefix --no-renames a b; :"], {
    cwd,
    encoding: "utf8",
  });
}
