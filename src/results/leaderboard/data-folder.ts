import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { InputError, messageOf } from "../../core/errors.ts";
import { newToken, strongTokenIn } from "./tokens.ts";

export const DATABASE_FILE = "leaderboard.db";
export const TOKEN_FILE = "token";

/** Makes the folder readable only by its owner, and has git ignore it. */
export function makeDataFolder(path: string): void {
  inFolder(path, () => {
    if (mkdirSync(path, { recursive: true, mode: 0o700 })) writeFileSync(join(path, ".gitignore"), "*\n");
  });
}

/** The folder's token, which is made if it has none. */
export function storedToken(folder: string): string {
  const path = join(folder, TOKEN_FILE);
  const stored = strongTokenIn(
    inFolder(folder, () => (existsSync(path) ? readFileSync(path, "utf8") : "")),
    path,
  );
  const token = stored ?? newToken();
  if (!stored) inFolder(folder, () => writeFileSync(path, `${token}\n`, { mode: 0o600, flush: true }));
  return token;
}

function inFolder<Value>(path: string, work: () => Value): Value {
  try {
    return work();
  } catch (error) {
    throw new InputError(
      `${path}: cannot keep the leaderboard here (${messageOf(error)}). Fix that, or choose another folder with --data.`,
    );
  }
}
