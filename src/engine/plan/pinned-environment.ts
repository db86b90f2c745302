import type { Environment, EnvironmentSource, Task } from "../../core/task.ts";
import { probesOf } from "../../core/task.ts";
import { digestOf } from "../../lib/digest.ts";
import { isObject } from "../../lib/parse/json.ts";
import { editTask } from "./overrides.ts";

// A delivery is a set of changes to one environment, and means nothing on another. So a trial's plan records the
// environment that its agent had.

/** A path that does not exist, so that a sandbox either reuses what it built from the old content or fails. */
const NO_PATH = "/dev/null/earlier-version";

function sourceOf({ system, files, setup, compose, workdir, users }: Environment): EnvironmentSource {
  return { system, files, setup, compose, workdir, users };
}

function isSameSource(one: Environment, other: Environment): boolean {
  return digestOf([one.system, one.files, one.setup]) === digestOf([other.system, other.files, other.setup]);
}

export function isGradedOnItsEnvironment(task: Task): boolean {
  return probesOf(task).some(
    ({ place }) => place.kind === "shared" || isSameSource(place.environment, task.environment),
  );
}

/** What a task's environment is made from, by content, if a verifier runs on it too. */
export function pinEnvironment(task: Task): EnvironmentSource | undefined {
  if (!isGradedOnItsEnvironment(task)) return undefined;
  const withoutPath = (_key: string, item: unknown): unknown =>
    isObject(item) && "digest" in item && "path" in item ? { ...item, path: NO_PATH } : item;
  return JSON.parse(JSON.stringify(sourceOf(task.environment), withoutPath));
}

/** The task with its tests as they are now, on the environment that was pinned. It is the same object if that has not changed. */
export function onPinnedEnvironment(task: Task, pinned: EnvironmentSource): Task {
  if (digestOf(pinned) === digestOf(sourceOf(task.environment))) return task;
  const { system, files, setup, compose, workdir, users } = pinned;
  return editTask(task, {
    environment: (environment) =>
      isSameSource(environment, task.environment)
        ? { ...environment, system, files, setup, compose, workdir, users }
        : environment,
  });
}
