/** What is known of one model from all of a run's sessions. */
export interface ModelHistory {
  /** When it last answered, if it ever has. */
  answeredAt?: number;
  /** The longest silence after which it went on with an answer. */
  longestSilenceSec: number;
  /** How many sessions in a row it has refused from their first call. */
  refusedSessions: number;
}

export class Histories {
  readonly #byModel = new Map<string, ModelHistory>();

  of(label: string): ModelHistory {
    const history = this.#byModel.get(label) ?? { longestSilenceSec: 0, refusedSessions: 0 };
    this.#byModel.set(label, history);
    return history;
  }
}
