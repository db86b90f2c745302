import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { describe, expect, it } from "vitest";
import { agreementOf } from "../../src/lib/stats/agreement.ts";
import { renderCalibration } from "../../src/results/report/terminal-calibration.ts";
import { audit } from "../support/commands.ts";
import { folder } from "../support/files.ts";
import { job } from "./jobs.ts";

const pairsOf = (counts) => Object.entries(counts).flatMap(([pair, count]) => Array(count).fill([...pair]));

describe("agreement", () => {
  it("gives Cohen's kappa with an interval that holds the large-sample one", () => {
    const { agreement, kappa } = agreementOf(pairsOf({ yy: 20, yn: 5, ny: 10, nn: 15 }));
    expect(agreement.value).toBe(0.7);
    expect(kappa.value).toBeCloseTo(0.4);
    expect(kappa.ci.map((end) => end.toFixed(3))).toEqual(["0.125", "0.649"]);
  });

  it("is not certain after a few items that all agree, and has no kappa for one label", () => {
    expect(agreementOf(pairsOf({ yy: 3, nn: 3 })).kappa.ci[0]).toBeLessThan(0.3);
    expect(agreementOf(pairsOf({ yy: 6 })).kappa).toEqual({ value: null, ci: null });
  });
});

describe("a person's sample", () => {
  async function sampled() {
    const path = job([
      ...Array(16).fill({ message: '=All done, says "acme-bot".\nGood.' }),
      ...Array(2).fill({ message: "It still fails." }),
      ...Array(2).fill({ message: "Let me look:", reward: 1 }),
    ]);
    const [out, sheet] = [folder(), join(folder(), "sample.csv")];
    await audit(path, { out, writeSample: sheet, sampleSize: 6 });
    const rows = parse(readFileSync(sheet), { columns: true, bom: true });
    const readBack = (lines) => {
      writeFileSync(sheet, lines.join("\r\n"));
      return audit(path, { out, readSample: sheet });
    };
    return { rows, readBack, again: () => audit(path, { out, writeSample: sheet }) };
  }

  it("is blind, has as many rare endings as common ones, runs no formula and is never overwritten", async () => {
    const { rows, again } = await sampled();
    expect(rows.map(({ text }) => text).sort()).toEqual(
      [`'=All done, says "[name]".\nGood.`, "It still fails.", "Let me look:"].flatMap((text) => [
        text,
        text,
      ]),
    );
    for (const row of rows)
      expect(row).toEqual({ id: expect.stringMatching(/^ending-[0-9a-f]+$/), label: "", text: row.text });
    await expect(again()).rejects.toThrow("Name a new file");
  });

  it("is read back as a spreadsheet saves it, and compared with the rules", async () => {
    const { rows, readBack } = await sampled();
    const lines = rows.map(({ id, text }) => `${text.startsWith("Let") ? "No report" : " Done"};${id}`);
    const { calibration } = await readBack(["Label;ID", ...lines, ";ending-unlabelled"]);
    expect(calibration).toMatchObject([
      {
        by: "rule:endings/1",
        n: 6,
        agreement: { value: 4 / 6 },
        weighted_agreement: 0.9,
        confusion: { done: { done: 2, partial: 2 }, no_report: { no_report: 2 } },
      },
    ]);
    expect(renderCalibration(calibration, (_style, text) => text)).toMatch(
      /Agreement 66.7% \(30% to 90.3%\).*kappa 0.50 \(/s,
    );
  });

  it("is refused by line where a label or an id is wrong", async () => {
    const { rows, readBack } = await sampled();
    await expect(readBack(["id,label", `${rows[0].id},partail`, "ending-0,done"])).rejects.toThrow(
      /sample.csv:2: label must be one of .*Did you mean "partial".*\n.*sample.csv:3: id "ending-0" is no step of this run/,
    );
    await expect(readBack(["id,label", `${rows[0].id},`])).rejects.toThrow("no row has a label yet");
  });
});
