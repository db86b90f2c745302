import type { Row } from "../../lib/parse/dataset/row.ts";

/** A cell that names the type, and the titles and template headings by which an issue does. */
const TYPES = {
  bug: {
    cell: /^bug([ _-]?fix(es|ing)?)?$/i,
    issue:
      /^[^a-z\d\n]{0,12}(\[?bug\s*[\]:]|bug (report|description|summary)|describe the bug|(steps?(\/code)?|how) to reproduce|to reproduce|(actual|observed) (behaviou?r|outcome|results?|output)|false (positive|negative)|traceback \(most)/im,
  },
  feature: {
    cell: /^(new[ _-])?feature([ _-]?(additions?|request))?$/i,
    issue:
      /^[^a-z\d\n]{0,12}(\[?(feat|feature|enh|enhancement)\s*[\]:]|(is (your|this) )?feature request|describe the (solution|feature|workflow)|(desired|proposed) solution)/im,
  },
};

/** `bug` or `feature`: as any column of the row says, or else as the issue's own form shows. Neither, where it shows both. */
export function taskTypeOf({ values }: Row, statement: string): string | undefined {
  const cells = Object.values(values).filter((value) => typeof value === "string");
  const types = Object.entries(TYPES);
  const stated = types.filter(([, { cell }]) => cells.some((value) => cell.test(value)));
  const found = stated.length > 0 ? stated : types.filter(([, { issue }]) => issue.test(statement));
  return found.length === 1 ? found[0]?.[0] : undefined;
}
