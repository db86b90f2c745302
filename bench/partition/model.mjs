// A scripted model, which prints each request and answers it after a second. Its arguments are a certificate and a key.
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const ANSWER = {
  choices: [{ message: { role: "assistant", content: "Go on." }, finish_reason: "stop" }],
  usage: { prompt_tokens: 10, completion_tokens: 1000 },
};

const [cert, key] = process.argv.slice(2).map((path) => readFileSync(path));

createServer({ cert, key }, async (request, response) => {
  const { turn, call } = (await json(request)).metadata;
  const worker = request.headers.authorization.replace(/.*-of-/, "");
  console.log(JSON.stringify({ at: Date.now(), worker, turn, call }));
  await sleep(1000);
  response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(ANSWER));
}).listen(443, () => console.log("ready"));
