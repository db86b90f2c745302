import type { Capacity } from "../core/sandbox.ts";
import { environmentUses, type Task } from "../core/task.ts";

type Resource = keyof Capacity;

const RESOURCES: readonly Resource[] = ["cpus", "memoryMb"];

/** What a task is taken to need where it does not say. */
const USUAL: Capacity = { cpus: 1, memoryMb: 1024 };

/** How many trials run at once when they need no sandbox. Only the provider's rate limit bounds them. */
const MOST_BARE = 16;

export interface ResourceNeed extends Capacity {
  /** The resources that a timed task names. It must have them whatever `--parallel` says. */
  firm: readonly Resource[];
}

export const NO_NEED: ResourceNeed = { cpus: 0, memoryMb: 0, firm: [] };

export function isTimed({ steps }: Task): boolean {
  return steps.some(({ agent, commission }) => agent.timeoutSec !== null || commission !== undefined);
}

/** The most that a trial of this task holds at any moment. */
export function needOf(task: Task): ResourceNeed {
  const [own, ...sealed] = environmentUses(task).map(({ environment }) => environment.resources);
  // Cases and tools run beside the agent. Any other sealed probe waits until the agent's sandbox is gone.
  const beside = Math.max(
    ...task.steps.map(({ commission, marking, tools, gate }) =>
      commission ? (marking?.parallel ?? 1) : Number(Boolean(tools ?? gate) && sealed.length > 0),
    ),
  );
  const peak = (resource: Resource): number => {
    const largest = sealed.reduce((most, each) => Math.max(most, each[resource] ?? USUAL[resource]), 0);
    return Math.max(own?.[resource] ?? USUAL[resource], largest, (own?.[resource] ?? 0) + beside * largest);
  };
  const named = RESOURCES.filter((resource) => [own, ...sealed].some((each) => each?.[resource]));
  return { cpus: peak("cpus"), memoryMb: peak("memoryMb"), firm: isTimed(task) ? named : [] };
}

/**
 * Admits work in order of arrival while the machine has the CPUs and memory for it. With `parallel`, that many are
 * admitted regardless, unless one has a firm need. Work that is larger than the machine runs alone.
 */
export class ResourcePool {
  readonly #capacity: Capacity;
  readonly #parallel: number | undefined;
  readonly #waiting: { need: ResourceNeed; admit(): void }[] = [];
  readonly #used: Capacity = { cpus: 0, memoryMb: 0 };
  readonly #firm: Capacity = { cpus: 0, memoryMb: 0 };
  #inside = 0;
  #bare = 0;

  constructor(capacity: Capacity, parallel?: number) {
    this.#capacity = capacity;
    this.#parallel = parallel;
  }

  /** Waits until the work is admitted, and resolves to the function that releases its resources. */
  enter(need: ResourceNeed): Promise<() => void> {
    const leave = (): void => {
      this.#count(need, -1);
      this.#admit();
    };
    return new Promise((resolve) => {
      this.#waiting.push({ need, admit: () => resolve(leave) });
      this.#admit();
    });
  }

  /** How many of these would go in at first, in this order. */
  static atOnce(needs: Iterable<ResourceNeed>, capacity: Capacity, parallel?: number): number {
    const pool = new ResourcePool(capacity, parallel);
    for (const need of needs) {
      if (!pool.#fits(need)) break;
      pool.#count(need, 1);
    }
    return Math.max(1, pool.#inside);
  }

  #admit(): void {
    for (let next = this.#waiting[0]; next && this.#fits(next.need); next = this.#waiting[0]) {
      this.#waiting.shift();
      this.#count(next.need, 1);
      next.admit();
    }
  }

  #fits(need: ResourceNeed): boolean {
    if (this.#parallel !== undefined && this.#inside >= this.#parallel) return false;
    if (need === NO_NEED) return this.#bare < (this.#parallel ?? MOST_BARE);
    const holds = (resource: Resource): boolean =>
      this.#used[resource] + need[resource] <= this.#capacity[resource] + 1e-6 ||
      (this.#parallel !== undefined && this.#firm[resource] === 0 && !need.firm.includes(resource));
    return this.#inside === this.#bare || RESOURCES.every(holds);
  }

  #count(need: ResourceNeed, sign: 1 | -1): void {
    this.#inside += sign;
    if (need === NO_NEED) this.#bare += sign;
    for (const resource of RESOURCES) this.#used[resource] += sign * need[resource];
    for (const resource of need.firm) this.#firm[resource] += sign;
  }
}
