import type { ScorerJob } from "../../core/scorer-job.ts";
import { shellQuote } from "../../lib/os/programs.ts";
import { scriptText } from "../../lib/text/script-file.ts";
import runParserPy from "./run_parser.py?raw";

// What runs in sandboxes. A row's parser is code from the dataset, so it runs in one too.

export const STATUSES = "statuses.json";
/** What the parser is to read. It is left only once every stage has run. */
export const RESULTS_LOG = "results.log";

const RUN_PARSER = `${scriptText(runParserPy)}\n`;

export function parserFiles(parser: string): Record<string, string> {
  return { "log_parser.py": parser, "run_parser.py": RUN_PARSER };
}

/** For the Java images that have no Python. */
export function parsingJob(parser: string, log: string): ScorerJob {
  return {
    program: "python3",
    image: "python:3.12-slim",
    files: { ...parserFiles(parser), [RESULTS_LOG]: log },
    script: `python3 -I run_parser.py log_parser.py ${RESULTS_LOG}`,
    timeoutSec: 600,
  };
}

/** Every stage runs, whatever the one before it gave. The parser reads the last that has commands. */
export function runStages(base: string, prints: boolean): string {
  return `while IFS= read -r path; do git checkout --quiet ${shellQuote(base)} -- "$path" 2>/dev/null; done </tests/hidden-paths
[ ! -s /tests/test.patch ] || git apply --reject --whitespace=nowarn /tests/test.patch ||
  { echo "The hidden tests do not apply."; exit; }
python=$(command -v python3)
for stage in rebuild test print; do bash /tests/$stage.sh >"$1/$stage.log" 2>&1 </dev/null; done
cd "$1" && rm -rf ${STATUSES} && mv ${prints ? "print" : "test"}.log ${RESULTS_LOG} || exit
[ -z "$python" ] || "$python" -I /tests/run_parser.py /tests/log_parser.py ${RESULTS_LOG} >${STATUSES}`;
}
