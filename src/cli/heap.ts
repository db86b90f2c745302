/**
 * On a machine with memory to spare, V8 lets garbage reach four times the live heap before it collects. That memory is
 * the sandboxes', and a larger process is slower to fork. The command sets this, since the library's process is not ours.
 */
export async function keepHeapSmall(): Promise<void> {
  // Loaded here, so that help does not wait for it.
  const { setFlagsFromString } = await import("node:v8");
  setFlagsFromString("--heap-growing-percent=50");
}
