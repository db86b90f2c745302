import { join } from "node:path";
import { z } from "zod";
import { TomlFile } from "../../lib/parse/toml-file.ts";

const PUBLISHER = "Klavis AI";

const words = z.array(z.string()).catch([]);
const described = z.object({
  task: z.object({
    name: z.string(),
    description: z.string().catch(""),
    keywords: words,
    authors: z
      .array(z.object({ name: z.string() }))
      .refine((all) => all.some(({ name }) => name === PUBLISHER)),
  }),
  metadata: z.object({ tags: words }).catch({ tags: [] }),
});

const LANGUAGES = new Map([
  ...[
    "c",
    "c++",
    "c#",
    "go",
    "java",
    "javascript",
    "kotlin",
    "php",
    "python",
    "ruby",
    "rust",
    "scala",
    "swift",
    "typescript",
    "zig",
  ].map((name) => [name, name] as const),
  ...Object.entries({ c99: "c", c11: "c", c17: "c", cpp: "c++", csharp: "c#", dotnet: "c#", golang: "go" }),
]);

/**
 * Multi-step SWE's task files name neither family nor language, so both are inferred from how they describe
 * themselves. What the file does not show is left out, and so is everything for another author's task.
 */
export function inferLabels(folder: string): Record<string, string> {
  const { data } = described.safeParse(new TomlFile(join(folder, "task.toml")).data);
  if (!data) return {};
  const { name, description, keywords } = data.task;
  const tags = [...keywords, ...data.metadata.tags].map((tag) => tag.toLowerCase());
  const [family, language] = [familyOf(name, tags), languageOf(description, tags)];
  return { ...(family && { family }), ...(language && { language }) };
}

function familyOf(name: string, tags: string[]): string | undefined {
  if (name.endsWith("-multiversion")) return "feature-implementation";
  if (name.endsWith("-chain")) return "version-upgrade";
  if (tags.some((tag) => /^(performance-)?optimization$/.test(tag))) return "optimization";
  return tags.some((tag) => /(^|-)(migration|upgrade)$/.test(tag)) ? "migration" : undefined;
}

/** "In Java" goes first, since the tags of an interpreter also name the language that it runs. */
function languageOf(description: string, tags: string[]): string | undefined {
  const among = (candidates: string[]): string[] => [
    ...new Set(candidates.flatMap((word) => LANGUAGES.get(word) ?? [])),
  ];
  const [stated] = among(description.toLowerCase().match(/(?<=\bin )[\w+#]+(?![\w+#-])/g) ?? []);
  const tagged = among(tags);
  return stated ?? (tagged.length === 1 ? tagged[0] : undefined);
}
