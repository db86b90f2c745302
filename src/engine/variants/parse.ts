import { InputError } from "../../core/errors.ts";
import { BASE_VARIANT, type Variant, variantLabel } from "../../core/variant.ts";
import { didYouMean } from "../../lib/text/spelling.ts";
import { VARIANTS } from "./registry.ts";

/** The distinct combinations that `--variant` names. With none, the ordinary run. */
export function parseVariants(given: (string | Variant)[] = []): Variant[][] {
  const specs = given.map((each) => (typeof each === "string" ? each : each.name));
  const variants = [...VARIANTS, ...given.filter((each) => typeof each !== "string")];
  const words = (spec: string): string[] => spec.split("+").map((word) => word.trim());
  const known = [...variants.map(({ name }) => name), BASE_VARIANT];
  const problems = specs.flatMap((spec) =>
    words(spec)
      .filter((word) => !known.includes(word))
      .map(
        (word) =>
          `--variant ${spec}: there is no variant "${word}".${didYouMean(word, known)} Choose ${known.join(", ")}, or join some with +.`,
      ),
  );
  if (problems.length > 0) throw new InputError(problems);
  const combinations = specs.map((spec) => variants.filter(({ name }) => words(spec).includes(name)));
  return specs.length > 0
    ? [...new Map(combinations.map((each) => [variantLabel(each), each])).values()]
    : [[]];
}
