export type RewardReading = { score: number } | { problem: string };

/**
 * What a verifier's rewards come to, from 0 to 1, where 1 passes. The key `reward` decides alone. Without it every
 * value decides, and the score is their mean. A task that sets `max` has rewards from 0 to that, and may use booleans.
 */
export function readRewards(rewards: Record<string, unknown>, max?: number): RewardReading {
  const deciding = "reward" in rewards ? [["reward", rewards.reward] as const] : Object.entries(rewards);
  if (deciding.length === 0) return { problem: "it holds no reward" };
  const shares: number[] = [];
  for (const [key, value] of deciding) {
    const number = typeof value === "boolean" && max !== undefined ? Number(value) * max : value;
    if (typeof number !== "number" || !(number >= 0 && number <= (max ?? 1))) {
      const isOnOtherScale =
        max === undefined && (typeof value === "boolean" || (typeof value === "number" && value > 1));
      const hint = isOnOtherScale
        ? " If that is meant, set reward_max under [metadata.holdout] to full marks."
        : "";
      return {
        problem: `"${key}" must be a number from 0 to ${max ?? 1}, but is ${JSON.stringify(value)?.slice(0, 80)}.${hint}`,
      };
    }
    shares.push(number / (max ?? 1));
  }
  return { score: shares.reduce((sum, share) => sum + share) / shares.length };
}
