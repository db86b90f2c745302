/** A fast path cannot do this job, so the general path must. Any other exception is a fault, and is not caught. */
export class Unsupported extends Error {}

/** The job's result, or `undefined` if it throws `Unsupported`. */
export async function ifSupported<Value>(job: () => Value | Promise<Value>): Promise<Value | undefined> {
  try {
    return await job();
  } catch (error) {
    if (error instanceof Unsupported) return undefined;
    throw error;
  }
}

/** Runs a job on a sandbox's files from outside. Where the kernel refuses it, a program inside may still succeed. */
export function fromOutside<Value>(job: () => Value): Value {
  try {
    return job();
  } catch (error) {
    if (error instanceof Error && "syscall" in error) throw new Unsupported(error.message, { cause: error });
    throw error;
  }
}
