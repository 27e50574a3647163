"""Finds npm's `webgpu` package, which is Dawn, and Node to run it, or installs them into the cache."""

import os
import shutil
import subprocess
from functools import partial
from pathlib import Path

from cubesmith.runtimes.discovery.conda import Bundle, fetched
from cubesmith.runtimes.discovery.fetch import FetchFailed, Notify, installed_once, is_installed, search_path

VERSION = "0.6.2"

_NODE = Bundle("node-22", ("nodejs 22.*",), "Node 22 (about 50 MiB)")
_FOLDER = f"dawn-{VERSION}"
_PACKAGE = "node_modules/webgpu"
_INSTALL_SECONDS = 600


def dawn_is_installed() -> bool:
    return bool(os.environ.get("CUBESMITH_DAWN")) or is_installed(_FOLDER)


def node_environment(may_fetch: bool, notify: Notify) -> dict[str, str]:
    """What puts Node on the PATH, and npm while Dawn has yet to be fetched. Raises FetchFailed."""
    programs = ("node", "npm") if may_fetch and not dawn_is_installed() else ("node",)
    if not (missing := next((name for name in programs if not shutil.which(name)), None)):
        return {}
    if not may_fetch:
        raise FetchFailed(f"there is no `{missing}` on the PATH")
    return {"PATH": search_path("PATH", fetched(_NODE, f"There is no `{missing}`", notify) / "bin")}


def dawn_package(node: dict[str, str], may_fetch: bool, notify: Notify) -> Path:
    """The package's own folder. Raises FetchFailed."""
    if named := os.environ.get("CUBESMITH_DAWN"):
        if not Path(named, _PACKAGE, "package.json").is_file():
            raise FetchFailed(f"CUBESMITH_DAWN is {named!r}, which does not hold {_PACKAGE}")
        return Path(named, _PACKAGE).absolute()
    if not may_fetch:
        raise FetchFailed("--system-toolchains is on, and CUBESMITH_DAWN is not set")
    description = f"webgpu {VERSION} (about 130 MiB)"
    announcement = f"The dawn runtime needs Dawn, so fetching {description} from npm"
    return installed_once(_FOLDER, description, announcement, partial(_install, node), notify) / _PACKAGE


def _install(node: dict[str, str], prefix: Path) -> None:
    prefix.mkdir()
    options = ["--ignore-scripts", "--no-audit", "--no-fund", "--save-exact", "--loglevel=error"]
    done = subprocess.run(
        ["npm", "install", *options, "--prefix", prefix, f"webgpu@{VERSION}"],
        cwd=prefix,
        env=os.environ | node,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=_INSTALL_SECONDS,
    )
    if done.returncode:
        raise RuntimeError(" ".join(done.stderr.splitlines()[:4]) or f"npm ended with {done.returncode}")
