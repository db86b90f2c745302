# Takes the place of adapter.py for a task that has a score_case.py and nothing that stages it.

import hashlib
import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import tools

BUNDLE = Path("evaluator/evidence_bundle.py")
FIXTURES = Path("evaluator/fixtures")
NOTES = Path(__file__).parent


def tree_digest(root):
    """A validator that checks digests does so with the function in its own bundle."""
    bundle = NOTES.parent / "hook/task/benchmark" / BUNDLE
    own = runpy.run_path(str(bundle)).get("tree_digest") if bundle.is_file() else None
    if own:
        return own(root)
    files = sorted(path for path in root.rglob("*") if path.is_file())
    listing = [(str(path.relative_to(root)), hashlib.sha256(path.read_bytes()).hexdigest()) for path in files]
    return hashlib.sha256(json.dumps(listing).encode()).hexdigest()


def sanitize_output(root, _secrets):
    """Removes every link. One in a hidden folder, such as a virtual environment, is no fault."""
    links = [path.relative_to(root) for path in root.rglob("*") if path.is_symlink()]
    for path in links:
        (root / path).unlink()
    return False, [str(path) for path in links if not str(path).startswith(".")]


def find_harness(tests, benchmark):
    """The file that test.sh passes as --harness, wherever the task keeps it."""
    launcher = tests / "test.sh"
    named = re.search(r'--harness\s+"?([^\s"]+)', launcher.read_text() if launcher.is_file() else "")
    name = Path(named[1]).name if named else "evaluate_case.py"
    folders = [tests, benchmark / "evaluator", benchmark.parent / "adapter/evaluator"]
    found = [path for each in (name, "validate_case.py") for folder in folders for path in sorted(folder.rglob(each))]
    return found[0] if found else benchmark / "evaluator" / name


def bind(source, target, read_only=True):
    return {"source": str(source), "target": str(target), "read_only": read_only}


def stage_job(*, run_dir, benchmark, cases, candidate_digest, **_):
    (case_id,) = cases
    (case,) = benchmark.glob(f"*_cases/{case_id}")
    task = run_dir / "tasks" / case_id
    tests, audit = task / "tests", task / "audit"
    shutil.copytree(benchmark.parent / "adapter/task-template/tests", tests)
    audit.mkdir()
    manifest = {
        "case_id": case_id,
        "case_digest": tree_digest(case),
        "candidate_digest": candidate_digest,
        "evaluation_mode": "dev" if case.parent.name == "dev_cases" else "hidden",
    }
    truth = benchmark / FIXTURES / "truth" / f"{case_id}.json"
    if truth.is_file():
        manifest["fixture_port"] = json.loads(truth.read_text())["port"]
        server = benchmark / FIXTURES / "fixture_server.py"
        command = ["python3", str(server), "--config", str(truth), "--audit", "/audit/requests.jsonl"]
        fixture = {"command": command, "volumes": [bind(audit, "/audit", read_only=False)]}
        tools.write(task / "environment/docker-compose.yaml", json.dumps({"services": {"fixture": fixture}}))
    flags = {
        "cases-root": case.parent,
        "output-dir": "/logs/artifacts/candidate_output",
        "manifest": "/tests/case_manifest.json",
        "run-evidence": "/logs/artifacts/run_evidence.json",
        "verifier-dir": "/logs/verifier",
        "validators-dir": "/evaluator",
        "harness": find_harness(tests, benchmark),
    }
    words = ["python3", str(NOTES / "call_with_flags.py"), "/tests/score_case.py"]
    tools.write(tests / "test.sh", shlex.join(words + [f"{name}={value}" for name, value in flags.items()]))
    tools.write(tests / "case_manifest.json", json.dumps(manifest))
    evaluators = [bind(folder, "/evaluator") for folder in benchmark.glob("evaluator")]
    volumes = [*evaluators, bind(audit, "/logs/artifacts/audit")]
    tools.write(tests / "docker-compose.yaml", json.dumps({"services": {"main": {"volumes": volumes}}}))
    tools.write(run_dir / "job_config.json", json.dumps({"tasks": [{"path": str(task)}]}))
    return run_dir / "job_config.json", None
