import { globToRegExp } from "../../lib/text/glob.ts";

/**
 * GNU tar's `--exclude`, on names that start with `./`: a pattern matches from the start or after any slash,
 * takes everything below what it matches, and its `*` crosses slashes.
 */
export function excluder(patterns: string[]): (relativePath: string) => boolean {
  if (patterns.length === 0) return () => false;
  const matcher = new RegExp(
    `(?:^|/)(?:${patterns.map((pattern) => globToRegExp(pattern)).join("|")})(?:/|$)`,
    "s",
  );
  return (path) => matcher.test(path ? `./${path}` : ".");
}
