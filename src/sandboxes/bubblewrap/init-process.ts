export type Namespace = "user" | "mnt" | "net" | "ipc" | "uts" | "pid";

/**
 * The processes that keep a sandbox's namespaces alive. Every method that enters the sandbox throws once they have
 * ended.
 */
export interface InitProcess {
  /** Whether the outer bubblewrap's namespaces belong to a user namespace. */
  hasUserNamespace: boolean;
  /** A path that names one of the namespaces, also to another process. */
  namespace(kind: Namespace): string;
  /** Prefixes a command of this machine so that it runs in these namespaces. */
  nsenter(...kinds: Namespace[]): string[];
  /** A descriptor of the sandbox's process namespace. */
  processes(): number;
  /** A host path to the sandbox's root with its mounts. */
  root(): string;
  /** The ids of its processes, as they are inside. */
  processIds(): number[];
  forceKillAll(): Promise<void>;
  stop(): Promise<void>;
}
