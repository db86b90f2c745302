# mini-swe-agent's own agent, prompts and model code, with one class replaced: each command goes out as a line of JSON
# and its result comes back as one. So it runs outside the sandbox, as its authors run it, and an image needs no Python.

import argparse
import json
import os

# Its libraries print as they load, so standard output is set aside first.
channel = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)
from minisweagent.agents.default import DefaultAgent
from minisweagent.config import get_config_from_spec
from minisweagent.environments.local import LocalEnvironment
from minisweagent.models import get_model
from minisweagent.utils.serialize import recursive_merge

def send(**event):
    print(json.dumps(event), file=channel)

class Sandbox(LocalEnvironment):
    def execute(self, action, cwd="", *, timeout=None):
        send(run={"script": str(action.get("command", "")), "env": self.config.env, "timeoutSec": timeout or self.config.timeout})
        result = json.loads(input())
        self._check_finished(result)
        return result

    def get_template_vars(self, **kwargs):
        return {**super().get_template_vars(**kwargs), "system": "Linux"}

class Reporting(DefaultAgent):
    def query(self):
        reply = super().query()
        parts = [part for item in reply.get("output") or [] if item.get("type") == "message" for part in item["content"]]
        send(reply={"text": reply.get("content") or "".join(part.get("text", "") for part in parts), "reasoning": reply.get("reasoning_content") or ""})
        return reply

parser = argparse.ArgumentParser("mini-swe-agent")
parser.add_argument("-c", "--config", action="append", default=["mini.yaml"])
specs = parser.parse_args().config
given = json.loads(input())
config = recursive_merge(get_config_from_spec(specs[0]), given["config"], *map(get_config_from_spec, specs[1:]))
config["agent"]["system_template"] += "{{ guidance }}"
agent = Reporting(get_model(config=config["model"]), Sandbox(**config["environment"]), **config["agent"])
send(started=True)
send(submission=agent.run(given["task"], guidance=given["guidance"]).get("submission", ""))
