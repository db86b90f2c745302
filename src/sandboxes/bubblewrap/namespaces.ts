import { closeSync } from "node:fs";
import { systemProgram } from "../linux/toolbox.ts";
import type { Identity } from "./identity.ts";

/** A program that has been given a descriptor's path has opened it by then, so its number may be used again. */
const GRACE_MS = 5000;

export type Namespace = "user" | "mnt" | "net" | "ipc" | "uts" | "pid";

/** The namespaces of a process that Holdout has started. */
export interface Namespaces {
  /** Whether they belong to a user namespace. */
  hasUserNamespace: boolean;
  /** A path that names one of them, also to another process. */
  namespace(kind: Namespace): string;
  /** Prefixes a command of this machine so that it runs in them. */
  nsenter(...kinds: Namespace[]): string[];
}

export function namespacesOf(identity: Identity, namespace: Namespaces["namespace"]): Namespaces {
  const hasUserNamespace = identity.kind !== "root";
  return {
    hasUserNamespace,
    namespace,
    nsenter: (...kinds) => [
      systemProgram("nsenter"),
      ...(hasUserNamespace ? [`--user=${namespace("user")}`, "--preserve-credentials"] : []),
      ...kinds.map((kind) => `--${kind === "mnt" ? "mount" : kind}=${namespace(kind)}`),
    ],
  };
}

/** Closes descriptors by whose paths other programs enter namespaces. */
export function closeLater(descriptors: number[]): void {
  setTimeout(() => descriptors.forEach(closeSync), GRACE_MS).unref();
}
