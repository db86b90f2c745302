import type { VNode } from "preact";
import type { Section } from "../../src/results/report/sections.ts";
import { Card, Table } from "../parts/basics.tsx";
import { titled } from "../wording.ts";

/** The table that `--by` prints. Its figures begin at the count of tasks. */
export function Slice({ about = "", rows: [headings = [], ...rows] = [] }: Section): VNode {
  const kindAt = (column: number): string | undefined =>
    column >= headings.lastIndexOf("tasks") ? "number" : undefined;
  return (
    <Card title={titled(about)}>
      <Table>
        <thead>
          <tr>
            {headings.map((heading, column) => (
              <th key={heading} class={kindAt(column)}>
                {titled(heading)}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={row.join()}>
              {row.map((cell, column) => (
                <td key={headings[column]} class={kindAt(column)}>
                  {cell}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </Table>
    </Card>
  );
}
