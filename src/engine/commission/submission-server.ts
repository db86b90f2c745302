import { type CaseResult, type Commission, SUBMIT } from "../../core/commission.ts";
import { messageOf } from "../../core/errors.ts";
import type { StoredFile } from "../../core/files.ts";
import type { Step } from "../../core/task.ts";
import { average } from "../../lib/stats/estimates.ts";
import type { Reply } from "../trial/agent-tools.ts";
import { isInterruption, type Trial } from "../trial/trial.ts";
import { casesOf, evaluateCases } from "./cases.ts";
import { type AcceptedRound, deliveryDigest, frozenRound } from "./deliveries.ts";
import { feedbackOf, hasPassed } from "./feedback.ts";

const USAGE = `Usage: ${SUBMIT} [--wait [ID] | --status ID]`;

interface Submission {
  id: string;
  digest: string;
  files: StoredFile[];
  state: "running" | "completed" | "infrastructure_error";
  round?: number;
  results?: CaseResult[];
  /** Never rejects. */
  settled?: Promise<void>;
}

/** What the submission server needs of the agent's workspace. */
export interface WorkspaceReader {
  read(): Promise<StoredFile[]>;
  validateDelivery(files: StoredFile[]): Promise<string | null>;
}

/** Takes an agent's submissions during its turn, and grades one at a time on the dev cases. */
export class SubmissionServer {
  readonly rounds: AcceptedRound[] = [];
  readonly #trial: Trial;
  readonly #step: Step;
  readonly #commission: Commission;
  readonly #reader: WorkspaceReader;
  readonly #submissions: Submission[] = [];
  #intake: Promise<unknown> = Promise.resolve();
  #isOpen = true;
  #interruption: unknown;

  constructor(trial: Trial, step: Step, commission: Commission, reader: WorkspaceReader) {
    this.#trial = trial;
    this.#step = step;
    this.#commission = commission;
    this.#reader = reader;
  }

  readonly submit = async (args: string[]): Promise<Reply> => {
    const request = parse(args);
    if (!request) return { text: `${USAGE}\n`, code: args.includes("--help") ? 0 : 2 };
    const { id, waits } = request;
    if (id === undefined) return this.#inTurn(() => this.#take(waits)).then((answer) => answer());
    const known = this.#submissions.find((submission) => submission.id === id);
    return known ? this.#report(known, waits) : this.#refuse(404, "unknown", `There is no submission ${id}.`);
  };

  readonly validate = async (): Promise<Reply> => {
    const answer = await this.#inTurn(async () => {
      const validationError = await this.#reader.validateDelivery(await this.#reader.read());
      return () =>
        validationError
          ? this.#refuse(422, "invalid", validationError)
          : this.#reply(200, { state: "valid" });
    });
    return answer();
  };

  /** Takes no more submissions. One that is being graded still counts, so this waits for it. */
  async close(): Promise<void> {
    this.#isOpen = false;
    await this.#intake;
    await this.#submissions.at(-1)?.settled;
    if (this.#interruption) throw this.#interruption;
  }

  /** The latest submission that was not accepted only because of an infrastructure error. */
  ungraded(): StoredFile[] | undefined {
    return this.#submissions.findLast(({ state }) => state === "infrastructure_error")?.files;
  }

  /** One at a time, or two calls at once could both take the last round. */
  #inTurn(work: () => Promise<Answer>): Promise<Answer> {
    if (!this.#isOpen) return Promise.resolve(() => this.#refuse(409, "frozen", "The turn has ended."));
    const answer = this.#intake.then(work).catch(async (error): Promise<Answer> => {
      await this.#noteFault(error);
      return () => this.#refuse(503, "infrastructure_error", OUR_FAULT);
    });
    this.#intake = answer;
    return answer;
  }

  async #take(waits: boolean): Promise<Answer> {
    const files = await this.#reader.read();
    const digest = deliveryDigest(files);
    const same = this.#submissions.find(
      (each) => each.digest === digest && each.state !== "infrastructure_error",
    );
    if (same) return () => this.#report(same, waits, true);

    const running = this.#submissions.find(({ state }) => state === "running");
    if (running && !waits)
      return () =>
        this.#refuse(409, "busy", `${running.id} is being graded. Use ${SUBMIT} --wait ${running.id}.`);
    await running?.settled;
    if (this.rounds.length >= this.#commission.rounds)
      return () => this.#refuse(409, "limit", `All ${this.#commission.rounds} rounds are used.`);
    const validationError = await this.#reader.validateDelivery(files);
    if (validationError) return () => this.#refuse(422, "invalid", validationError);

    const id = `submission_${String(this.#submissions.length + 1).padStart(3, "0")}`;
    const submission: Submission = { id, digest, files, state: "running" };
    this.#submissions.push(submission);
    submission.settled = this.#grade(submission).catch((error) => {
      submission.state = "infrastructure_error";
      return this.#noteFault(error);
    });
    return () => this.#report(submission, waits);
  }

  async #grade(submission: Submission): Promise<void> {
    const { store } = this.#trial;
    const round = this.rounds.length + 1;
    const folder = `rounds/${round}`;
    const evaluation = { delivery: submission.files, scope: store.record.plan.id, folder };
    const results = await evaluateCases(this.#trial, this.#step, casesOf(this.#step, "dev"), evaluation);
    await store.folder(this.#step.id).show(`${folder}/delivery`, submission.files);
    await store.folder(this.#step.id).write(`${folder}/feedback.md`, feedbackOf(results, this.#commission));
    const devScore = results.length > 0 ? average(results.map(({ score }) => score)) : null;
    this.rounds.push({ files: await store.objects.putJson(submission.files), devScore });
    Object.assign(submission, { state: "completed", round, results });
  }

  /** The cause goes only to the user and not to the builder, since it may quote the evaluator. */
  async #noteFault(error: unknown): Promise<void> {
    if (isInterruption(this.#trial, error)) this.#interruption ??= error;
    else
      await this.#trial.store
        .folder(this.#step.id)
        .write("rounds/fault.txt", `${messageOf(error)}\n`)
        .catch(() => {});
  }

  async #report(submission: Submission, waits: boolean, duplicate = false): Promise<Reply> {
    if (waits) await submission.settled;
    const { id, digest, state, round, results } = submission;
    const status = state === "infrastructure_error" ? 503 : state === "running" && !duplicate ? 202 : 200;
    return this.#reply(status, {
      submission_id: id,
      round: round ?? null,
      candidate_digest: digest,
      state,
      duplicate,
      ...(state === "infrastructure_error" && { error: OUR_FAULT }),
      ...(results && {
        dev_mean: this.rounds[(round ?? 0) - 1]?.devScore,
        dev_passed: hasPassed(results),
        feedback: feedbackOf(results, this.#commission),
      }),
    });
  }

  #refuse(status: number, state: string, error: string): Reply {
    return this.#reply(status, { state, error });
  }

  #reply(status: number, fields: object): Reply {
    const { rounds, freeze } = this.#commission;
    const progress = {
      accepted_rounds: this.rounds.length,
      max_rounds: rounds,
      frozen: freeze !== "workspace" && this.rounds.length >= rounds,
      ...(freeze !== "workspace" && { round_to_be_frozen: frozenRound(freeze, this.rounds) + 1 || null }),
    };
    const text = JSON.stringify({ http_status: status, ...progress, ...fields }, null, 2);
    return { text: `${text}\n`, code: status < 300 ? 0 : 1 };
  }
}

/** A function, so that the reply can be made after the server is free again. It may have to wait for a grade. */
type Answer = () => Reply | Promise<Reply>;

const OUR_FAULT = "The grading broke down, through no fault of yours. No round was used; submit again.";

function parse(args: string[]): { id?: string; waits: boolean } | undefined {
  const words = args.flatMap((arg) => arg.split("="));
  // Requirements that were written for other harnesses ask for these, and nothing here depends on them.
  const isIdle = (index: number): boolean => /^--(feedback-digest|poll-seconds)$/.test(words[index] ?? "");
  const [flag, id, ...rest] = words.filter((_, index) => !isIdle(index) && !isIdle(index - 1));
  const isKnown = flag === undefined || flag === "--wait" || (flag === "--status" && id !== undefined);
  return isKnown && rest.length === 0 ? { id, waits: flag === "--wait" } : undefined;
}
