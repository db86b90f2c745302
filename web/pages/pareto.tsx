import type { VNode } from "preact";
import { dollars } from "../../src/lib/text/words.ts";
import type { NamedEntry } from "../../src/results/viewer/pages/protocol.ts";
import { ticksOver } from "../figures.ts";
import { seriesOf } from "../parts/basics.tsx";
import { type Axis, Plot, type Scales } from "../parts/plot.tsx";
import type { View } from "../view.ts";
import { shortName } from "../wording.ts";

export const PRICES = { cost: "Cost of a trial", minutes: "Time of a trial", turns: "Turns in a trial" };
export type Price = keyof typeof PRICES;

export interface Point {
  entry: NamedEntry;
  cost: number;
  value: number;
  ci: [number, number] | null;
}

interface Props {
  points: Point[];
  front: Point[];
  metric: string;
  title: string;
  price: Price;
  show(metric: string): (value: number) => string;
  describe(point: Point): string;
  to: View["to"];
}

export function Pareto({ points, front, metric, title, price, show, describe, to }: Props): VNode {
  const heights = points.flatMap(({ value, ci }) => [value, ...(ci ?? [])]);
  return (
    <Plot
      x={costAxis(points, price, show(price))}
      y={{
        title,
        ticks: ticksOver(Math.min(0, ...heights), Math.max(...heights)),
        format: show(metric),
      }}
    >
      {(scales) => (
        <>
          <polyline class="front" points={stairsOf(front, scales)} />
          {points.map((point) => (
            <a
              key={point.entry.key}
              href={to("trials", { entry: point.entry.key })}
              class={seriesOf(point.entry)}
            >
              <title>{describe(point)}</title>
              <Dot point={point} scales={scales} isOnFront={front.includes(point)} />
            </a>
          ))}
          {labelsOf([...front.toReversed(), ...points.filter((point) => !front.includes(point))], scales)}
        </>
      )}
    </Plot>
  );
}

/** The axis is logarithmic if costs are far apart, since the cheap points would otherwise overlap. */
function costAxis(points: Point[], price: Price, show: (value: number) => string): Axis {
  const costs = points.map(({ cost }) => cost);
  const [least, most] = [Math.min(...costs), Math.max(...costs)];
  const format = (value: number): string =>
    price === "cost" ? dollars(value).replace(/\.00$|(?<=\.\d\d+?)0+$/, "") : show(value);
  if (least <= 0 || most / least < 30) {
    const perUnit = price === "minutes" && most < 2 ? 60 : 1;
    return {
      title: PRICES[price],
      format,
      ticks: ticksOver(0, most * perUnit * 1.05).map((tick) => tick / perUnit),
    };
  }
  const [first, last] = [Math.floor(Math.log10(least)), Math.ceil(Math.log10(most))];
  const ticks = Array.from({ length: last - first + 1 }, (_, index) => 10 ** (first + index));
  return { title: `${PRICES[price]} (log scale)`, format, ticks, isLogarithmic: true };
}

/** Steps, and not slopes, since nothing was measured between two agents. */
function stairsOf(front: Point[], { x, y }: Scales): string {
  return front
    .map(
      ({ cost, value }, index) => `${x(cost)},${y(value)} ${x(front[index + 1]?.cost ?? cost)},${y(value)}`,
    )
    .join(" ");
}

function Dot({ point, scales, isOnFront }: { point: Point; scales: Scales; isOnFront: boolean }): VNode {
  const x = scales.x(point.cost);
  return (
    <>
      {point.ci && (
        <line class="whisker" x1={x} x2={x} y1={scales.y(point.ci[0])} y2={scales.y(point.ci[1])} />
      )}
      <circle class={isOnFront ? "dot" : "dot hollow"} cx={x} cy={scales.y(point.value)} r={6} />
    </>
  );
}

/** Each name goes to the first free place beside its point. One that finds none is left to the hover. */
function labelsOf(points: Point[], { x, y, width }: Scales): VNode[] {
  const taken = points.map(({ cost, value }) => ({
    left: x(cost) - 6,
    right: x(cost) + 6,
    middle: y(value),
  }));
  const entries = points.map(({ entry }) => entry);
  return points.flatMap(({ entry, cost, value }) => {
    const text = shortName(entry, entries);
    const length = text.length * 6.6;
    const place = [-12, 13, 0]
      .flatMap((rise) =>
        [x(cost) + 10, x(cost) - 10 - length].map((left) => ({
          left,
          right: left + length,
          middle: y(value) + rise,
        })),
      )
      .find(
        ({ left, right, middle }) =>
          left > 50 &&
          right < width &&
          !taken.some((box) => left < box.right && right > box.left && Math.abs(middle - box.middle) < 13),
      );
    if (!place) return [];
    taken.push(place);
    const isRight = place.left > x(cost);
    return (
      <text
        key={entry.key}
        class="name"
        x={isRight ? place.left : place.right}
        y={place.middle}
        dy="0.32em"
        text-anchor={isRight ? "start" : "end"}
      >
        {text}
      </text>
    );
  });
}
