import type { Variant } from "../../core/variant.ts";

/** A variant for `run`. Its default fingerprint is the source text of its functions. */
export function defineVariant(variant: Variant): Variant {
  return {
    fingerprint: [variant.editTask, variant.editInstruction, variant.reviewPrompt].join("\n"),
    ...variant,
  };
}
