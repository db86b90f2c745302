# The published code expects the programs that `agentswe setup` builds. This puts the sandbox's own in their places.

import hashlib
import importlib.util
import json
import os
import shutil
import site
import ssl
import sys
import types
import venv
from pathlib import Path

RUNTIME = Path("/opt/agentswe-trusted-runtime")
TOOLS = Path("/opt/holdout-agentswe")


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


def provide():
    provide_runtime()
    provide_renderer()
    browser = types.ModuleType("trusted_browser")
    browser.service_fragment = lambda: {"volumes": [], "environment": {}}
    sys.modules["trusted_browser"] = browser
    os.environ.update(
        browser_env(),
        AGENTSWE_TRUSTED_ENV_PREFIX=str(RUNTIME),
        AGENTSWE_EVALUATOR_DEPENDENCIES=str(TOOLS),
        AGENTSWE_PPTX_RENDERER_LIBS=str(TOOLS / "pptx/lib"),
        AGENTSWE_LIBREOFFICE_ROOT=str(TOOLS / "libreoffice"),
    )
