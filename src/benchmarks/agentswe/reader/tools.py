# The published code expects the programs that `agentswe setup` builds. This puts the sandbox's own in their places.

import ctypes
import hashlib
import importlib.util
import json
import os
import shutil
import site
import ssl
import subprocess
import sys
import types
import venv
from pathlib import Path

RUNTIME = Path("/opt/agentswe-trusted-runtime")
TOOLS = Path("/opt/holdout-agentswe")
NOBODY = 65534
LANDLOCK_CREATE_RULESET = 444

# Without SYS_PTRACE, strace cannot read the paths that a process uses once it has changed its user. It can if the
# process marks itself as dumpable again, with prctl(PR_SET_DUMPABLE, 1).
STAY_TRACEABLE = """import ctypes, os
def setuid(uid, original=os.setuid):
    original(uid)
    ctypes.CDLL(None).prctl(4, 1, 0, 0, 0)
os.setuid = setuid
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.path.lexists(path):
        path.symlink_to(target)


def browser_env():
    names = {"CHROMIUM": ["chromium", "chromium-browser", "google-chrome"], "NODE": ["node"]}
    found = {key: os.environ.get(key) or next(filter(None, map(shutil.which, names[key])), None) for key in names}
    return {key: path for key, path in found.items() if path}


def provide_runtime():
    """An image may bring the published environment itself."""
    if RUNTIME.exists():
        return
    # Scripts look for programs below sys.prefix, so this is a virtual environment that shares the packages at hand.
    venv.create(RUNTIME, symlinks=True)
    packages = next(RUNTIME.glob("lib/python*/site-packages"))
    shared = "".join(f"import site; site.addsitedir({folder!r})\n" for folder in site.getsitepackages())
    write(packages / "shared.pth", shared)
    for folder in filter(os.path.isdir, os.get_exec_path()):
        for program in Path(folder).absolute().iterdir():
            link(RUNTIME / "bin" / program.name, program)
    certifi = importlib.util.find_spec("certifi")
    bundle = Path(certifi.origin).with_name("cacert.pem") if certifi else ssl.get_default_verify_paths().cafile
    found = bundle and Path(bundle).is_file()
    write(RUNTIME / "lib/python3/site-packages/certifi/cacert.pem", Path(bundle).read_text() if found else "")


def provide_renderer():
    """LibreOffice needs none of the libraries that the published copy brings, but their list must not be empty."""
    write(TOOLS / "pptx/lib/none", "")
    files = {"pptx/lib/none": {"sha256": hashlib.sha256().hexdigest()}}
    write(TOOLS / "manifest.json", json.dumps({"files": files}))
    for folder in "fonts/share", "fonts/etc", "libreoffice":
        (TOOLS / folder).mkdir(parents=True, exist_ok=True)
    if office := shutil.which("soffice"):
        link(TOOLS / "libreoffice/opt/libreoffice25.8", Path(office).resolve().parents[1])


def provide_capabilities(capabilities, scripts):
    """Only a valid output reaches the code that needs these, so a lack must be found before there is one."""
    if "SYS_PTRACE" in capabilities:
        for packages in RUNTIME.glob("lib/python*/site-packages"):
            write(packages / "stay_traceable.py", STAY_TRACEABLE)
            write(packages / "stay_traceable.pth", "import stay_traceable\n")
    if "SETUID" not in capabilities:
        return
    if not can_switch_user():
        sys.exit("The evaluator switches user, which this sandbox cannot. Install uidmap, or use --sandbox docker.")
    uses_landlock = any(b"landlock" in path.read_bytes().lower() for path in scripts.rglob("*.py"))
    if uses_landlock and ctypes.CDLL(None).syscall(LANDLOCK_CREATE_RULESET, 0, 0, 1) < 1:
        sys.exit("The evaluator uses Landlock, which this kernel lacks. Use Linux 5.13 or later, with Landlock enabled.")


def can_switch_user():
    try:
        subprocess.run(["true"], user=NOBODY, group=NOBODY, extra_groups=[], check=True)
    except OSError:
        return False
    return True


def provide():
    provide_runtime()
    provide_renderer()
    browser = types.ModuleType("trusted_browser")
    browser.service_fragment = lambda: {"volumes": [], "environment": {}}
    sys.modules["trusted_browser"] = browser
    os.environ.update(
        browser_env(),
        AGENTSWE_TRUSTED_ENV_PREFIX=str(RUNTIME),
        AGENTSWE_PDF_READER_PYTHON=str(RUNTIME / "bin/python"),
        AGENTSWE_EVALUATOR_DEPENDENCIES=str(TOOLS),
        AGENTSWE_PPTX_RENDERER_LIBS=str(TOOLS / "pptx/lib"),
        AGENTSWE_LIBREOFFICE_ROOT=str(TOOLS / "libreoffice"),
    )
