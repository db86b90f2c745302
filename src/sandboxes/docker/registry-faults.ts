import { StopRun } from "../../core/errors.ts";

/** What an engine's output says went wrong with getting an image, for a pull or for a build's FROM line. */
export type RegistryFault =
  | { kind: "no such platform" }
  | { kind: "short name"; name: string | undefined }
  | { kind: "rate limit"; isLasting: boolean };

/** In the words of Docker, of BuildKit and containerd, and of Podman. */
const NO_SUCH_PLATFORM =
  /no matching manifest for|no match for platform|does not (match|provide) the specified platform|no image found in (manifest list|image index)/;

/** A build's own commands may be answered 429 too, so that status counts only beside an image's manifest. */
const RATE_LIMIT =
  /(^|\s)toomanyrequests(:|$)|pull rate limit|(manifest|resolve source metadata|initializing source).*too many requests/im;

export function registryFault(output: string): RegistryFault | undefined {
  if (RATE_LIMIT.test(output)) return { kind: "rate limit", isLasting: /pull rate limit/i.test(output) };
  if (NO_SUCH_PLATFORM.test(output)) return { kind: "no such platform" };
  if (/short-name (".*" did not resolve|resolution enforced)/.test(output))
    return { kind: "short name", name: /short-name "(.*?)"/.exec(output)?.[1] };
  return undefined;
}

/** Every later pull would fail too, so the run stops. */
export function pullLimitReached(program: string, doing: string, output: string): StopRun {
  const words = output.split("\n").findLast((line) => RATE_LIMIT.test(line)) ?? "";
  return new StopRun(
    `could not ${doing}, since the registry's pull limit is reached (${words.trim().slice(-300)}). Run "${/podman/.test(program) ? "podman" : "docker"} login" for a higher limit, or wait.`,
  );
}
