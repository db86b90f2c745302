import { realpathSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { BENCHMARKS } from "../../benchmarks/registry.ts";
import { InputError } from "../../core/errors.ts";
import { listen } from "../viewer/listen.ts";
import { isLoopback } from "./addresses.ts";
import { boardApp } from "./app.ts";
import { DATABASE_FILE, makeDataFolder, storedToken, TOKEN_FILE } from "./data-folder.ts";
import { Database } from "./database.ts";
import { Leaderboard } from "./leaderboard.ts";
import { Sessions } from "./sessions.ts";
import { READ_TOKEN_VARIABLE, strongTokenIn, TOKEN_VARIABLE } from "./tokens.ts";

/** The longest text that Node can hold is 512 MB. */
const MOST_UPLOAD_MB = 500;

export interface ServeOptions {
  data?: string;
  host?: string;
  port?: number;
  /** `false` lets anyone read who reaches it on loopback. That is no default, since a proxy reaches it there too. */
  private?: boolean;
  maxUploadMb?: number;
}

export interface Served {
  url: string;
  database: string;
  /** `null` where the token came from the environment. */
  token_file: string | null;
  reading_needs_token: boolean;
  close(): Promise<void>;
}

export async function serve(
  options: ServeOptions,
  env: NodeJS.ProcessEnv,
  log: (line: string) => void,
  listenOn: typeof listen = listen,
): Promise<Served> {
  const { data = "holdout-board", host = "127.0.0.1", port = 4780, maxUploadMb = 100 } = options;
  if (maxUploadMb > MOST_UPLOAD_MB)
    throw new InputError(
      `--max-upload-mb ${maxUploadMb}: the most is ${MOST_UPLOAD_MB}. Push larger runs with --scores-only.`,
    );
  // Node takes an empty host, as from an unset variable, for every address.
  if (!host.trim()) throw new InputError("--host is empty. Write an address, such as 127.0.0.1 or 0.0.0.0.");
  const given = strongTokenIn(env[TOKEN_VARIABLE], TOKEN_VARIABLE);
  const read = strongTokenIn(env[READ_TOKEN_VARIABLE], READ_TOKEN_VARIABLE);
  makeDataFolder(data);
  const tokens = { write: given ?? storedToken(data), read };
  if (read === tokens.write)
    throw new InputError(
      `${READ_TOKEN_VARIABLE} is the token that writes. Give it one of its own, or unset it.`,
    );

  const path = join(data, DATABASE_FILE);
  const database = new Database(path);
  const isOpenLocally = isLoopback(host) && options.private === false;
  const app = boardApp(new Leaderboard(database, BENCHMARKS, !isOpenLocally), {
    tokens,
    sessions: new Sessions(database, tokens, `${hostname()} ${realpathSync(path)}`),
    isOpenLocally,
    maxUploadBytes: Math.ceil(maxUploadMb * 2 ** 20),
    log,
  });
  const server = await listenOn(app, { host, port }).catch((error) => {
    database.close();
    throw error;
  });
  return {
    url: server.url,
    database: path,
    token_file: given ? null : join(data, TOKEN_FILE),
    reading_needs_token: !isOpenLocally,
    close: () => server.close().finally(() => database.close()),
  };
}
