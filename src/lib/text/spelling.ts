/** The known word that `word` is probably a typo for. */
export function closestWord(word: string, known: Iterable<string>): string | undefined {
  const typed = word.toLowerCase().replaceAll("-", "_");
  const distances = [...known].map((candidate) => {
    const meant = candidate.toLowerCase().replaceAll("-", "_");
    const lacksSuffix = meant.startsWith(`${typed}_`);
    return { candidate, distance: lacksSuffix ? 1 : editDistance(typed, meant) };
  });
  const best = distances.sort((a, b) => a.distance - b.distance)[0];
  return best && best.distance <= Math.max(2, word.length / 3) ? best.candidate : undefined;
}

/** A sentence, with its leading space, or nothing. */
export function didYouMean(word: string, known: Iterable<string>): string {
  const meant = closestWord(word, known);
  return meant ? ` Did you mean "${meant}"?` : "";
}

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      const substitute = (row[j] ?? 0) + (a[i] === b[j] ? 0 : 1);
      next.push(Math.min(substitute, (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1));
    }
    row = next;
  }
  return row[b.length] ?? 0;
}
