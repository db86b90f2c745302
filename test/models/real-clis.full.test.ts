import { expect, it } from "vitest";
import { folder, task } from "../support/files.ts";
import { run } from "../support/holdout.ts";
import { describeWith, HAS_BUBBLEWRAP, works } from "../support/needs.ts";
import { REAL_KEY, scriptedModel } from "../support/scripted-model.ts";

const FILES = {
  "task.toml": '[agent]\ntimeout_sec = 120\n[environment]\nnetwork_mode = "no-network"\n',
  "instruction.md": "RUN<<env; touch done>>\n",
};

async function runWith(flags, env = {}) {
  const model = await scriptedModel();
  const options = { sandbox: "bubblewrap", env: { ...model.env, ...env } };
  return { model, ...(await run([task(FILES), ...flags], options).finally(model.close)) };
}

const canRun = HAS_BUBBLEWRAP && works("npm view @openai/codex version");

describeWith("bubblewrap and the npm registry", canRun, "a pinned CLI", () => {
  it.each(["claude-code", "codex", "gemini"])(
    "such as %s has a price for its default model, and asks for no tool that is blocked",
    async (agent) => {
      const { trial } = await runWith(["-a", agent, "--budget", "50"]);
      expect(trial).toMatchObject({ status: "passed", default_model: true, cost_usd: expect.any(Number) });
      expect(trial.facts.blocked_tools).toBeUndefined();
    },
  );

  it("runs on a ChatGPT sign-in that its sandbox never holds", async () => {
    const tokens = { access_token: REAL_KEY, account_id: "a1" };
    const path = `${folder({ "auth.json": JSON.stringify({ tokens }) })}/auth.json`;
    const { trial, model } = await runWith(["-a", "codex"], {
      OPENAI_API_KEY: "",
      CODEX_AUTH_JSON_PATH: path,
    });
    expect(trial).toMatchObject({ status: "passed", turns: 2 });
    const { headers, text } = model.requests.at(-1);
    expect(headers).toMatchObject({ authorization: `Bearer ${REAL_KEY}`, "chatgpt-account-id": "a1" });
    expect([text.includes("CODEX_HOME="), text.includes(REAL_KEY)]).toEqual([true, false]);
  });
});
