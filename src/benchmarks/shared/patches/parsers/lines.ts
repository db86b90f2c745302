import { byLine, type Parser, withIds } from "./parser.ts";

// Runners that give each result a line of its own.

const [PASSED, FAILED, SKIPPED] = ["PASSED", "FAILED", "SKIPPED"];

export const gotest: Parser = byLine(/^--- (?<mark>[A-Z]+): (?<id>.+) \(.+\)$/s, {
  PASS: PASSED,
  FAIL: FAILED,
  SKIP: SKIPPED,
});

export const cargo: Parser = byLine(/^test\s+(?<id>\S+)\s+\.\.\.\s+(?<mark>\w+)$/, { ok: PASSED, FAILED });

export const ant: Parser = byLine(/^\[junit\]\s+\[(?<mark>[A-Z]+)\]\s+(?<id>.*)$/s, {
  PASS: PASSED,
  FAIL: FAILED,
  ERR: FAILED,
});

export const jest: Parser = withIds(
  byLine(/^(?<mark>[✓✕○])\s(?<id>.+?)(\s\(\d+\s*m?s\))?$/s, { "✓": PASSED, "✕": FAILED, "○": SKIPPED }),
  (id) => id.trim(),
);

export const jestJson: Parser = byLine(/^\[(?<mark>[A-Z]+)\]\s(?<id>.+)$/s, { PASSED, FAILED });

export const vitest: Parser = byLine(/^(?<mark>[✓×↓])\s(?<id>.+?)(\s(\d+\s*m?s?|\[skipped\]))?$/s, {
  "✓": PASSED,
  "×": FAILED,
  "↓": SKIPPED,
});

export const tap: Parser = byLine(/^(?<mark>ok|not ok) \d+ (?<id>.+)$/s, { ok: PASSED, "not ok": FAILED });

export const googletest: Parser = byLine(/^.*\[\s*(?<mark>OK|FAILED)\s*\]\s(?<id>.*)\s\(.*\)$/s, {
  OK: PASSED,
  FAILED,
});

export const redis: Parser = withIds(
  byLine(/^\[(?<mark>\w+)\]:\s(?<id>.+?)(\s\(\d+\s*m?s\))?$/s, {
    ok: PASSED,
    err: FAILED,
    skip: SKIPPED,
    ignore: SKIPPED,
  }),
  (id, status) => (status === FAILED ? id.replace(/\s+in\s+\S+$/, "") : id),
);

export const jq: Parser = byLine(/^(?<mark>[A-Z]+):\s(?<id>.+)$/s, { PASS: PASSED, FAIL: FAILED });

export const micropython: Parser = byLine(/^(?<mark>\w+)\s+(?<id>.+)$/s, {
  pass: PASSED,
  FAIL: FAILED,
  skip: SKIPPED,
});

export const minitest: Parser = byLine(/^(?<id>.+)\. .*=.*(?<mark>[.FE])/s, {
  ".": PASSED,
  F: FAILED,
  E: FAILED,
});

export const cucumber: Parser = byLine(/^(?<id>.*) \.+(?<mark>[.F])/s, { ".": PASSED, F: FAILED });

export const rubyUnit: Parser = byLine(/^(test: )?(?<id>.+):\s+(?<mark>\.|[EFO](?![\p{L}\p{N}_]))/su, {
  ".": PASSED,
  E: FAILED,
  F: FAILED,
  O: SKIPPED,
});

export const rspec: Parser = byLine(/^(?<id>.+) - (?<mark>passed|failed)/s, {
  passed: PASSED,
  failed: FAILED,
});
