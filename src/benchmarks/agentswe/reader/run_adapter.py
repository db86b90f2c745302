# Scores a case with a published Creation task's own code: run_adapter.py serve|validate|judge WORKSPACE CASE_FOLDER KEY
# The task's adapter.py writes Harbor tasks, and this does Harbor's part: it lays out their mounts and runs their scripts.

import importlib
import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import plain_adapter
import tools

mode, workspace, case_folder, placeholder_key = sys.argv[1:]
WORKSPACE = Path(workspace)
TASK = WORKSPACE / "hook/task"
CASE = TASK / "benchmark" / case_folder
STAGED = WORKSPACE / "staged"
OUTPUT = Path("/logs/artifacts/candidate_output")
SAVED = Path("/logs/verifier")
CREDENTIALS = STAGED / "judge.env"
SYSTEM = ("/usr/", "/lib/", "/etc/")


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
    else:
        shutil.copy2(source, target)


def read_json(path):
    return json.loads(path.read_text())


def stage(function, **more):
    """Calls the adapter as its own main does, and returns the folder of the Harbor task that it wrote."""
    config, *_ = function(
        run_dir=STAGED,
        run_id="holdout",
        benchmark=TASK / "benchmark",
        candidate_digest=adapter.tree_digest(WORKSPACE / "submission"),
        env_prefix=tools.RUNTIME,
        credential_file=CREDENTIALS,
        cases=(CASE.name,),
        jobs_dir=STAGED / "jobs",
        n_concurrent=1,
        **more,
    )
    return Path(read_json(config)["tasks"][0]["path"])


def run_script(script, compose):
    service = read_json(compose)["services"]["main"]
    folder = Path("/", script.parent.name)
    tools.provide_capabilities(service.get("cap_add", []), script.parent)
    copy(script.parent, folder)
    for volume in service.get("volumes", []):
        source, target = Path(volume["source"]), Path(volume["target"])
        if str(target).startswith(SYSTEM):
            continue
        # Scripts look for files beside their own real path, so a link would not do for the task's files.
        if source.is_relative_to(WORKSPACE):
            copy(source, target)
        else:
            tools.link(target, source)
    # Where the published environment's fonts, browsers or OCR data are absent, each program finds its own.
    env = {
        name: value
        for name, value in service.get("environment", {}).items()
        if not value.startswith("/") or os.path.exists(value)
    }
    done = subprocess.run(["bash", folder / script.name], cwd=WORKSPACE, env={**os.environ, **env}, check=False)
    if done.returncode:
        for complaint in Path("/logs").rglob("infrastructure_error.json"):
            print(complaint.read_text()[:600], file=sys.stderr)
        sys.exit(done.returncode)


def collect_output():
    """Returns the evidence of the delivery's run. No case gets here unless it ended in time, with 0 and no change."""
    copy(WORKSPACE / "output", OUTPUT)
    runner = TASK / "adapter/task-template/solution/run_candidate.py"
    own = runpy.run_path(str(runner)) if runner.is_file() else {}
    keys = (placeholder_key.encode(),)
    has_leaked, unsafe = own.get("sanitize_output", plain_adapter.sanitize_output)(OUTPUT, keys)
    if "sanitize_log_path" in own:
        has_leaked |= any(own["sanitize_log_path"](log, keys)[0] for log in WORKSPACE.glob("logs/*"))
    return {
        "case_id": CASE.name,
        "candidate_exit_code": 0,
        "timed_out": False,
        "candidate_unchanged": True,
        "case_unchanged": True,
        "process_log_paths_valid": True,
        "evidence_path_valid": True,
        "credential_leak_detected": has_leaked,
        "output_structure_valid": not unsafe,
        "unsafe_output_entries": unsafe,
        "output_digest": adapter.tree_digest(OUTPUT),
    }


def serve():
    """Starts the fixture server, and prints its port. What it writes is saved, by its path in the Harbor task."""
    task = stage(adapter.stage_job, candidate=WORKSPACE / "submission")
    service = read_json(task / "environment/docker-compose.yaml")["services"]["fixture"]
    for volume in service["volumes"]:
        source = Path(volume["source"])
        if not volume.get("read_only"):
            source = SAVED / source.relative_to(task)
            source.mkdir(parents=True, exist_ok=True)
        tools.link(Path(volume["target"]), source)
    with open(STAGED / "fixture.log", "w") as log:
        subprocess.Popen(service["command"], stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
    print(read_json(task / "tests/case_manifest.json")["fixture_port"])


def validate():
    task = stage(adapter.stage_job, candidate=WORKSPACE / "submission")
    if (WORKSPACE / "fixture").is_dir():
        copy(WORKSPACE / "fixture", task)
    evidence = json.dumps(collect_output())
    for folder in OUTPUT.parent, SAVED:
        tools.write(folder / "run_evidence.json", evidence)
    run_script(task / "tests/test.sh", task / "tests/docker-compose.yaml")


def judge():
    collect_output()
    trial = STAGED / "candidate-job" / f"{CASE.name}__holdout"
    copy(OUTPUT, trial / "artifacts/logs/artifacts/candidate_output")
    copy(WORKSPACE / "evaluated/run_evidence.json", trial / "artifacts/logs/artifacts/run_evidence.json")
    copy(WORKSPACE / "evaluated", trial / "verifier")
    task = stage(adapter.stage_eval_job, candidate_job_dir=trial.parent)
    run_script(task / "solution/solve.sh", task / "environment/docker-compose.yaml")
    run_script(task / "tests/test.sh", task / "tests/docker-compose.yaml")
    copy(Path("/logs/artifacts/eval"), SAVED / "eval")
    contract = read_json(SAVED / "score_contract.json")
    if contract.get("score") is None or contract.get("contract_valid") is False:
        sys.exit("verify_score.py gave no score: " + "; ".join(map(str, contract.get("errors", []))))


# With no isolation, the workspace is a temporary folder, and the scripts' absolute paths would be the machine's own.
if WORKSPACE.parent != Path("/"):
    sys.exit("The task's own scripts write to /tests and /opt. Use --sandbox bubblewrap or --sandbox docker.")
tools.provide()
copy(WORKSPACE / "cases" / CASE.name, CASE)
tools.write(CREDENTIALS, "AGENTSWE_JUDGE_API_KEY=judge-only-placeholder\n")
judge_url = os.environ.get("JUDGE_URL", "http://127.0.0.1")
os.environ.update(
    AGENTSWE_CREATION_SHARED=str(WORKSPACE / "hook/shared"),
    AGENTSWE_JUDGE_BASE_URL=judge_url.removesuffix("/responses"),
    AGENTSWE_JUDGE_RESPONSES_URL=judge_url,
    AGENTSWE_JUDGE_MODEL=os.environ.get("JUDGE_MODEL", ""),
)
sys.path.insert(0, str(TASK / "adapter"))
adapter = importlib.import_module("adapter") if (TASK / "adapter/adapter.py").is_file() else plain_adapter
{"serve": serve, "validate": validate, "judge": judge}[mode]()
