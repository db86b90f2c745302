import { expect, it, onTestFinished } from "vitest";
import { Trac } from "../../src/mining/history/trac.ts";
import { SuspectFinder } from "../../src/mining/pairs/suspects.ts";
import { requestOf } from "../../src/mining/statements/request.ts";
import { historyOf } from "../support/history.ts";
import { serve } from "../support/scripted-model.ts";

const OPENED = { __jsonclass__: ["datetime", "2001-02-03T04:05:06"] };

async function mined(handle) {
  const { history, change } = await historyOf([
    ["Start", { "a.js": "start();\n" }],
    ["Add a cache", { "b.js": "cache();\n" }, { as: "cache" }],
    ["Fixed #31 -- Kept the order.", { "c.js": "order();\n", "c.test.js": "test();\n" }],
  ]);
  const server = await serve((request, response) => handle(request, response, change("cache").head));
  onTestFinished(server.close);
  const warnings = [];
  const trac = await Trac.connect(
    history.repository,
    { warn: (text) => warnings.push(text) },
    { TRAC_URL: server.url },
  );
  const [fix] = history.changes;
  const { suspects } = await new SuspectFinder(history, undefined, trac).investigate(fix);
  return {
    suspects,
    warnings,
    cache: change("cache"),
    request: await requestOf(history.repository, fix, trac),
  };
}

it("takes a fix's statement from its ticket, and its introducer from a comment", async () => {
  const { suspects, cache, request } = await mined(({ url, body: { method, params } }, response, hash) => {
    expect([url, params]).toEqual(["/jsonrpc", [31]]);
    const ticket = [
      31,
      OPENED,
      OPENED,
      { summary: "The order is lost", description: "{{{\r\n#!python\r\nsort()\r\n}}}" },
    ];
    const log = [
      [OPENED, "someone", "comment", "1", `Regression in [changeset:"${hash}" ${hash.slice(0, 7)}].`, 1],
    ];
    response.end(JSON.stringify({ id: 31, error: null, result: method === "ticket.get" ? ticket : log }));
  });
  expect(suspects).toMatchObject([{ introducer: cache, foundBy: ["ticket"] }]);
  expect(request).toEqual({ source: "issue", text: "The order is lost\n\n```python\nsort()\n```" });
});

it("goes on without a Trac that does not answer, and says so once", async () => {
  const { warnings, request } = await mined((_request, response) => response.writeHead(503).end("<html>"));
  expect(warnings).toEqual([expect.stringContaining("status 503")]);
  expect(request.source).toBe("message");
});
