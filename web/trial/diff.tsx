import type { VNode } from "preact";
import { Card, Empty } from "../parts/basics.tsx";
import { filesOf } from "../patch.ts";
import type { TabProps } from "./shown.ts";

const LONGEST_OPEN = 400;

export function Diff({ evidence: { diff }, withheld }: TabProps): VNode {
  if (!diff?.trim())
    return (
      <Card>
        <Empty>
          {diff === null ? (withheld ?? "No diff was kept of this step.") : "The agent changed no file."}
        </Empty>
      </Card>
    );
  return (
    <>
      {filesOf(diff).map(({ path, lines }) => (
        <details key={path} class="card diff" open={lines.length <= LONGEST_OPEN}>
          <summary>
            <code>{path}</code>
            <span class="plus">+{lines.filter(({ kind }) => kind === "added").length}</span>
            <span class="minus">−{lines.filter(({ kind }) => kind === "removed").length}</span>
          </summary>
          <pre>
            {lines.map(({ kind, text }, index) => (
              <span key={index} class={kind}>
                {text || " "}
              </span>
            ))}
          </pre>
        </details>
      ))}
    </>
  );
}
