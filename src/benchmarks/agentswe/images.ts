import type { EvidenceReader } from "../../core/benchmark.ts";
import { type Image, imageIn } from "../../core/judge.ts";

/** The lowest limits among the providers, with room for base64. */
const LARGEST_IMAGE = 3.75 * 2 ** 20;
export const MOST_IMAGES = 20;

const SIGNATURES: Record<string, RegExp> = {
  "image/png": /^89504e47/,
  "image/jpeg": /^ffd8ff/,
  "image/gif": /^47494638/,
  "image/webp": /^52494646.{8}57454250/,
};

/** Providers refuse an image whose bytes are not of its stated type, so the type is read from the bytes. */
function imageOf(bytes: Buffer | null): Image | undefined {
  if (!bytes || bytes.length > LARGEST_IMAGE) return undefined;
  const head = bytes.toString("hex", 0, 12);
  const [mediaType] = Object.entries(SIGNATURES).find(([, signature]) => signature.test(head)) ?? [];
  return mediaType ? { mediaType, base64: bytes.toString("base64") } : undefined;
}

/** The first images among these files, by their names. */
export async function imagesAmong(evidence: EvidenceReader, names: string[]): Promise<Record<string, Image>> {
  const images = new Map<string, Image>();
  for (const name of names.filter((each) => /\.(png|jpe?g|gif|webp)$/i.test(each))) {
    if (images.size === MOST_IMAGES) break;
    const image = imageOf(await evidence.bytes(name, LARGEST_IMAGE + 1));
    if (image) images.set(name, image);
  }
  return Object.fromEntries(images);
}

/** A value as JSON, with a name in place of each image: a data URL, or a text under a key that ends in `base64`. */
export function splitImages(value: unknown): { text: string; images: Record<string, Image> } {
  const images: Record<string, Image> = {};
  const text = JSON.stringify(value, (key, each) => {
    if (typeof each !== "string") return each;
    const base64 = imageIn(each)?.base64 ?? (key.endsWith("base64") ? each : undefined);
    if (base64 === undefined) return each;
    const image = imageOf(Buffer.from(base64, "base64"));
    if (!image) return "[data that is not shown]";
    const name = `evidence image ${Object.keys(images).length + 1}`;
    images[name] = image;
    return `[${name}]`;
  });
  return { text, images };
}
