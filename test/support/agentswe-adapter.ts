/** One red pixel. */
export const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";

const PYTHON = "/opt/agentswe-trusted-runtime/bin/python";

/** A stand-in for a published Creation task's `adapter/`, with the same entry points, mounts and files. */
export const ADAPTED = {
  "adapter/adapter.py": `import json, os, pathlib, shutil, sys
sys.path.insert(0, os.environ["AGENTSWE_CREATION_SHARED"])
import hosts
from trusted_browser import service_fragment
HERE = pathlib.Path(__file__).parent

def tree_digest(root): return str(sorted(path.name for path in root.rglob("*")))
def bind(source, target, read_only=True): return {"source": str(source), "target": target, "read_only": read_only}
def put(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
def compose(folder, name, **service): put(folder / "docker-compose.yaml", {"services": {name: service}})
def job(run_dir, task):
    put(run_dir / "job.json", {"tasks": [{"path": str(task)}]})
    return run_dir / "job.json", None

def stage_job(*, run_dir, benchmark, cases, **_):
    task = shutil.copytree(HERE / "task-template", run_dir / cases[0])
    (task / "log").mkdir()
    put(task / "tests/case_manifest.json", {"fixture_port": 18471})
    volumes = [bind(benchmark / "evaluator/fixtures", "/fixture"), bind(task / "log", "/audit", False)]
    compose(task / "environment", "fixture", command=["${PYTHON}", "/fixture/fixture_server.py"], volumes=volumes)
    compose(task / "tests", "main", volumes=[bind(task / "log", "/seen"), *service_fragment()["volumes"]], cap_add=["SYS_PTRACE"])
    return job(run_dir, task)

def stage_eval_job(*, run_dir, candidate_job_dir, cases, **_):
    task = shutil.copytree(HERE / "eval-template", run_dir / cases[0])
    (trial,) = candidate_job_dir.glob(cases[0] + "__*")
    compose(task / "environment", "main", volumes=[bind(trial / "verifier/score_contract.json", "/evaluator/found.json")])
    compose(task / "tests", "main")
    return job(run_dir, task)
`,
  "benchmark/evaluator/fixtures/fixture_server.py": `import http.server  # TRUTH
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        with open("/audit/requests", "a") as log: print(self.path, file=log)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"served")
open("/audit/requests", "w").close()
http.server.HTTPServer(("127.0.0.1", 18471), Handler).serve_forever()
`,
  "adapter/task-template/tests/test.sh": `${PYTHON} -I /tests/score_case.py`,
  "adapter/task-template/tests/score_case.py": `import json
seen = len(open("/seen/requests").readlines())
json.dump({"validity_gate": True, "seen": seen}, open("/logs/verifier/score_contract.json", "w"))
`,
  "adapter/eval-template/solution/solve.sh": `mkdir /logs/artifacts/eval && ${PYTHON} -I /solution/run_eval.py`,
  "adapter/eval-template/solution/run_eval.py": `import json, os, urllib.request
text = {"type": "input_text", "text": f"{json.load(open('/evaluator/found.json'))['seen']} requests seen"}
image = {"type": "input_image", "image_url": "data:image/png;base64,${PNG}"}
body = json.dumps({"stream": True, "input": [{"role": "user", "content": [text, image]}]}).encode()
lines = urllib.request.urlopen(os.environ["AGENTSWE_JUDGE_RESPONSES_URL"], body)
events = [json.loads(line[5:]) for line in lines if line.startswith(b"data:")]
assert events[-1]["response"]["status"] == "completed"
open("/logs/artifacts/eval/eval_result.json", "w").write("".join(event.get("delta", "") for event in events))
`,
  "adapter/eval-template/tests/test.sh": `${PYTHON} -I /tests/verify_score.py`,
  "adapter/eval-template/tests/verify_score.py": `import json
reply = json.load(open("/logs/artifacts/eval/eval_result.json"))
score = min(reply["points"], 35 if reply.get("flawed") else 100)
contract = {"score": score} if reply["points"] <= 100 else {"score": None, "errors": ["too many points"]}
json.dump(contract, open("/logs/verifier/score_contract.json", "w"))
`,
};
