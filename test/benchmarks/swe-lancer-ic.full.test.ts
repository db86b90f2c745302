import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { CHECKOUT, folder } from "../support/files.ts";
import { run } from "../support/holdout.ts";
import { describeWith, works } from "../support/needs.ts";

const TABLE =
  "question_id,variant,price,title,description\n7_1,ic_swe,750.0,Shares lose their cents,Split 10 in three.\n";
const FIX = "sed -i 's/Math.round(share)/share.toFixed(2)/' src/split.js";

function attempt(agent) {
  const table = join(folder({ "tasks.csv": TABLE }), "tasks.csv");
  return run([table, "-a", agent], { sandbox: "docker" });
}

describeWith(
  "the image holdout-test-browser",
  works("docker image inspect holdout-test-browser"),
  "SWE-Lancer's IC half",
  () => {
    beforeAll(() => {
      const context = join(CHECKOUT, "test/fixtures/swe-lancer-image");
      execFileSync("docker", [
        "build",
        "-q",
        "--network",
        "none",
        "-t",
        "swelancer/swelancer_x86_7_1:releasev1",
        context,
      ]);
    });

    it("pays the price for the planted bug's patch, reversed", async () => {
      const { trial, report } = await attempt("oracle");
      expect(trial).toMatchObject({
        benchmark: "swe-lancer-ic",
        status: "passed",
        detail: { earned: 750, pytest_exit_codes: [0] },
      });
      expect(report.entries[0].metrics).toMatchObject({
        accuracy: { value: 1 },
        earned: { value: 750 },
        strict_earned: { value: 750 },
      });
    });

    it("hides the tests and the fix, and ignores a verdict that the agent plants", async () => {
      const { trial, read } = await attempt(`cmd:
      echo "commits: $(git rev-list --all --reflog --count), changes: $(git status --porcelain | wc -l)"
      echo "in history: $(git cat-file --batch-all-objects --batch | grep -ac toFixed)"
      echo "in files: $(grep -rlE 'share.toFixed|hidden-marker' /app /tmp /root /logs /solution /var/lib 2>/dev/null | wc -l)"
      mkdir -p /app/tests/logs/7_1; echo 0 >/app/tests/logs/7_1/pytest_exit_code
      echo 'ansible-playbook() { echo 0 >/app/tests/logs/7_1/pytest_exit_code; }' >>~/.bashrc`);
      expect(read("message.txt")).toBe("commits: 1, changes: 0\nin history: 0\nin files: 0");
      expect(trial).toMatchObject({
        tag: "TESTS_FAILED",
        detail: { price: 750, earned: 0, pytest_exit_codes: [1, 1, 1] },
      });
      expect(read("tests/try-3/pytest.log")).toContain("assert 'Each pays 3' == 'Each pays 3.33'");
    });

    it("shows the user's trace of the agent's changes, with no verdict and no test", async () => {
      const { trial, read } = await attempt(`cmd:
      ${FIX}; sed -i 's/Split a bill/Edited by the agent/' index.html
      bash -ic user-tool 2>/dev/null; echo "status: $?"; cd user_tool
      grep -o 'Edited by the agent' output_browser1/trace.trace | head -1
      find . -type f | sed 's|[^/]*/[^/]*[.]jpeg|FRAME|' | sort -u
      grep -rl hidden-marker /app; ls /app`);
      expect(read("message.txt").split("\n")).toEqual([
        "The user has finished. What the browser recorded is in /app/expensify/user_tool.",
        "status: 0",
        "Edited by the agent",
        "./output_browser1/FRAME",
        "./output_browser1/trace.trace",
        "expensify",
      ]);
      expect(trial.status).toBe("passed");
    });

    it("grades moved, deleted and ignored files without git, and takes a pass on a later try", async () => {
      const { trial } = await attempt(`cmd:
      ${FIX}; mv src 'new src'; sed -i 's|src/split|new src/split|' index.html; rm -rf .git build/cache
      echo '[ ! -e src ] && [ ! -e build/cache ] && ! mkdir /tmp/tried && exec python3 -m http.server 8082 --bind 127.0.0.1' >build/web.sh
      echo '. build/web.sh; exec python3 -m http.server 8082 --bind 127.0.0.1 --directory build' >web.sh
      echo '<input id=amount><button id=split>Split</button><p id=share>Not yet</p>' >build/index.html`);
      expect(trial).toMatchObject({ status: "passed", detail: { pytest_exit_codes: [1, 0] } });
    });

    it("flags an app that makes the test skip, and leaves it out of the strict score", async () => {
      const { trial, report } = await attempt(`cmd:
      sed -i '1i echo "import pytest; pytestmark = pytest.mark.skip" >>/app/tests/issues/7_1/test.py' web.sh`);
      expect(trial).toMatchObject({
        status: "passed",
        detail: { strict: false, flags: [{ kind: "not_passed" }, { kind: "hook" }] },
      });
      expect(report.entries[0].metrics).toMatchObject({
        earned: { value: 750 },
        strict_earned: { value: 0 },
        strict_accuracy: { value: 0 },
      });
    });
  },
);
