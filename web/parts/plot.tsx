import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { NamedEntry } from "../../src/results/viewer/pages/protocol.ts";
import { EntryName } from "./basics.tsx";

const MARGIN = { top: 34, right: 24, bottom: 46, left: 52 };

export interface Axis {
  title: string;
  /** The first and the last are its ends. */
  ticks: number[];
  format(value: number): string;
  isLogarithmic?: boolean;
}

export interface Scales {
  x(value: number): number;
  y(value: number): number;
  width: number;
}

/** Axes at the width that the page gives them, so that text keeps its size on a phone. */
export function Plot({
  x,
  y,
  children,
}: {
  x: Axis;
  y: Axis;
  children(scales: Scales): ComponentChildren;
}): VNode {
  const frame = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(800);
  useLayoutEffect(() => {
    const measure = (): void => setWidth(frame.current?.clientWidth ?? 0);
    const observer = new ResizeObserver(measure);
    if (frame.current) observer.observe(frame.current);
    measure();
    return () => observer.disconnect();
  }, []);
  const height = width < 600 ? 320 : 420;
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const scales = { x: scaleOf(x, MARGIN.left, right), y: scaleOf(y, bottom, MARGIN.top), width };
  const every = Math.ceil((x.ticks.length * 44) / (right - MARGIN.left));
  return (
    <div class="plot" ref={frame}>
      <svg width={width} height={height}>
        <title>{`${y.title} against ${x.title.toLowerCase()}`}</title>
        {y.ticks.map((tick) => (
          <g key={tick} transform={`translate(0 ${scales.y(tick)})`}>
            <line class="rule" x1={MARGIN.left} x2={right} />
            <text x={MARGIN.left - 10} dy="0.32em" text-anchor="end">
              {y.format(tick)}
            </text>
          </g>
        ))}
        {x.ticks
          .filter((_, index) => index % every === 0)
          .map((tick) => (
            <text key={tick} x={scales.x(tick)} y={bottom + 20} text-anchor="middle">
              {x.format(tick)}
            </text>
          ))}
        <text class="axis" y={12}>
          {y.title}
        </text>
        <text class="axis" x={right} y={height - 4} text-anchor="end">
          {x.title}
        </text>
        {children(scales)}
      </svg>
    </div>
  );
}

function scaleOf({ ticks, isLogarithmic }: Axis, from: number, to: number): (value: number) => number {
  const warp = isLogarithmic ? Math.log : (value: number): number => value;
  const [low, high] = [warp(ticks[0] ?? 0), warp(ticks.at(-1) ?? 1)];
  return (value) => from + ((warp(value) - low) / (high - low || 1)) * (to - from);
}

export function Legend({ entries }: { entries: NamedEntry[] }): VNode {
  return (
    <div class="legend">
      {entries.map((entry) => (
        <EntryName key={entry.key} entry={entry} />
      ))}
    </div>
  );
}
