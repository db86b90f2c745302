import { InputError } from "../../core/errors.ts";
import { BASE_VARIANT, VARIANTS, type VariantName, variantLabel } from "../../core/variant.ts";
import { didYouMean } from "../../lib/text/spelling.ts";

const NAMES = Object.keys(VARIANTS) as VariantName[];

/** The distinct combinations that `--variant` names. With none, the ordinary run. */
export function parseVariants(specs: string[] = []): VariantName[][] {
  const words = (spec: string): string[] => spec.split("+").map((word) => word.trim());
  const known: string[] = [...NAMES, BASE_VARIANT];
  const problems = specs.flatMap((spec) =>
    words(spec)
      .filter((word) => !known.includes(word))
      .map(
        (word) =>
          `--variant ${spec}: there is no variant "${word}".${didYouMean(word, known)} Choose ${known.join(", ")}, or join some with +.`,
      ),
  );
  if (problems.length > 0) throw new InputError(problems);
  const combinations = specs.map((spec) => NAMES.filter((name) => words(spec).includes(name)));
  return specs.length > 0
    ? [...new Map(combinations.map((each) => [variantLabel(each), each])).values()]
    : [[]];
}
