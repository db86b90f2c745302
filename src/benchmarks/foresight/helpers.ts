import { dirname, join } from "node:path";
import type { Dataset } from "../../core/dataset.ts";
import { PATHS } from "../../core/paths.ts";
import { probesOf, type Task } from "../../core/task.ts";
import { findDownload } from "../../lib/os/downloads.ts";
import { isFile, readText } from "../../lib/parse/text-file.ts";
import { HELPERS } from "./image.ts";

// An image holds the test helpers of the day it was built. The published runs replace them with the repository's.

export const HELPER_SOURCE: Dataset = {
  name: "foresight's helpers",
  summary: "The scripts that run the tests in Foresight-SWE's images",
  host: "github",
  repository: "shaswatpatel123/Foresight-SWE",
  revision: "bafa77577bdcf28428f79d7d377a98a99c9b295b",
  path: "docker",
  fetches: "repository",
};

const NAMES = [
  ...Object.values(HELPERS),
  "node_run_tests.sh",
  "go_run_tests.sh",
  "node_to_junit.py",
  "go_to_junit.py",
  "django_to_junit.py",
];

/** The helpers' texts, by their paths below /tests. */
export type Helpers = Record<string, string>;

/** From `docker/` beside the dataset's file or its folder, as in a clone of the repository, or else from the download. */
export function helpersFor(dataset: string): Helpers {
  const beside = [".", ".."].map((way) => join(dirname(dataset), way, HELPER_SOURCE.path));
  const folder =
    beside.find((each) => isFile(join(each, HELPERS.pytest))) ?? findDownload(HELPER_SOURCE)?.path;
  if (!folder) return {};
  const found = NAMES.filter((name) => isFile(join(folder, name)));
  return Object.fromEntries(found.map((name) => [`helpers/${name}`, readText(join(folder, name))]));
}

/** Only a helper that the image has is replaced. */
const INSTALL = `for file in ${PATHS.tests}/helpers/*; do
  [ ! -f "/usr/local/bin/\${file##*/}" ] || install -m 755 "$file" /usr/local/bin/ || exit
done`;

export function withHelpers(helpers: Helpers, tests: string): string {
  return Object.keys(helpers).length > 0 ? `${INSTALL}\n${tests}` : tests;
}

export function hasHelpers(task: Task): boolean {
  return probesOf(task).some(({ tests }) =>
    tests.some((files) => "texts" in files && `helpers/${HELPERS.pytest}` in files.texts),
  );
}
