import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Call, TraceStep } from "../../src/core/trace.ts";
import { plain } from "../../src/lib/text/words.ts";
import { Card, Empty } from "../parts/basics.tsx";
import { Prose } from "../parts/prose.tsx";
import { titled } from "../wording.ts";
import type { TabProps } from "./shown.ts";

const LONGEST_OPEN_PROMPT = 1500;

export function Trajectory({ evidence: { trace }, withheld, cited, cite }: TabProps): VNode {
  const steps = trace?.filter(
    ({ text, reasoning, calls, observed }) => text || reasoning || observed || calls.length > 0,
  );
  return (
    <Card>
      {steps?.length ? (
        <ol class="trace">
          {steps.map((step) => (
            <Step key={step.id} step={step} isCited={step.id === cited} href={cite(step.id)} />
          ))}
        </ol>
      ) : (
        <Empty>{withheld ?? "This step has no trajectory."}</Empty>
      )}
    </Card>
  );
}

function Step({ step, isCited, href }: { step: TraceStep; isCited: boolean; href: string }): VNode {
  const { id, source, text, reasoning, calls, observed } = step;
  const item = useRef<HTMLLIElement>(null);
  useEffect(() => {
    if (!isCited) return;
    item.current?.scrollIntoView({ block: "center" });
    item.current?.focus({ preventScroll: true });
  }, [isCited]);
  const isFolded = source !== "agent" && text.length > LONGEST_OPEN_PROMPT;
  return (
    <li ref={item} class={isCited ? "cited" : undefined} tabIndex={-1}>
      <a class="index" href={href} aria-label={`Link to step ${id}`}>
        {id}
      </a>
      <div>
        {source !== "agent" && <small class="source">{titled(source)}</small>}
        {reasoning && <Fold title="Reasoning" text={reasoning} />}
        {isFolded ? (
          <Fold title={plain(text.slice(0, 400), 120)} text={text} />
        ) : (
          text && <Prose text={text} />
        )}
        {calls.map((call, index) => (
          <ToolCall key={index} call={call} isOpen={isCited} />
        ))}
        {observed && <Fold title="Output" text={observed} isOpen={isCited} />}
      </div>
    </li>
  );
}

function Fold({ title, text, isOpen }: { title: string; text: string; isOpen?: boolean }): VNode {
  return (
    <details class="call" open={isOpen}>
      <summary>
        <span class="faint">{title}</span>
      </summary>
      <pre>{text}</pre>
    </details>
  );
}

function ToolCall({ call, isOpen }: { call: Call; isOpen: boolean }): VNode {
  const given = Object.entries(call.arguments).map(
    ([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)] as const,
  );
  const [, gist = ""] =
    given.find(([name]) => /^(command|cmd|keystrokes|pattern)$|path/i.test(name)) ?? given[0] ?? [];
  return (
    <details class="call" open={isOpen}>
      <summary>
        <b>{call.name}</b>
        <code>{plain(gist.slice(0, 400), 160)}</code>
        {call.exitCode !== null && (
          <span class={`badge ${call.exitCode === 0 ? "passed" : "failed"}`}>exit {call.exitCode}</span>
        )}
      </summary>
      {given.length > 0 && (
        <pre>{given.map(([name, value]) => (given.length > 1 ? `${name}: ${value}` : value)).join("\n")}</pre>
      )}
      {call.output && <pre class="output">{call.output}</pre>}
    </details>
  );
}
