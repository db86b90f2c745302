/**
 * The action's result, or `undefined` if it throws. It is for reading the system's state, where a process or file may
 * be gone or be another user's.
 */
export function quietly<Value>(action: () => Value): Value | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
