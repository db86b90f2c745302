import { homedir } from "node:os";
import { join } from "node:path";
import { readText } from "../lib/parse/text-file.ts";
import { quietly } from "../lib/quietly.ts";

/** The token that Hugging Face's own client would use: a variable's, or the one that `hf auth login` saved. */
export function huggingFaceToken(env: NodeJS.ProcessEnv = process.env): string | undefined {
  const home = env.HF_HOME || join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "huggingface");
  const saved = (): string | undefined => quietly(() => readText(env.HF_TOKEN_PATH || join(home, "token")));
  // A line break would make the request fail with the token in its message.
  return (env.HF_TOKEN || env.HUGGING_FACE_HUB_TOKEN || saved())?.replace(/\s/g, "") || undefined;
}
