"""A driver's folder as cargo sees it."""

import json
import os
import re
import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cubesmith.runtimes.discovery.fetch import cache_folder

_FILE = re.compile(r'^(path|build) = (".*")', re.MULTILINE)
# Stable cargo has no flags for single crates. So those with this debug level get them from a wrapper.
_MARK = "line-tables-only"
_COUNTERS = " ".join(
    f"-Cllvm-args=-sanitizer-coverage-{option}" for option in ("level=3", "inline-bool-flag", "pc-table")
)
_WRAPPER = f"""#!/bin/sh
case " $* " in
*" --crate-name build_script_"*) ;;
*" debuginfo={_MARK} "*) set -- "$@" -Cpasses=sancov-module -Clto=off {_COUNTERS} ;;
esac
exec "$@"
"""


def target_folder() -> Path:
    """One for all drivers and checkouts, so that each crate is built once."""
    return cache_folder() / "rust" / "target"


def _counting_rustc() -> dict[str, str]:
    (wrapper := target_folder().with_name("counting-rustc")).write_text(_WRAPPER)
    wrapper.chmod(0o755)
    return {"RUSTC_WRAPPER": str(wrapper)}


def manifest_in(folder: Path) -> dict[str, Any]:
    return tomllib.loads((folder / "Cargo.toml").read_text(encoding="utf-8-sig"))


def quoted(text: object) -> str:
    return json.dumps(str(text), ensure_ascii=False)


@dataclass(frozen=True, slots=True)
class Project:
    folder: Path  # of its manifest
    llvm: Path | None = None  # the library that its feature `llvm` links
    counted: tuple[tuple[str, str], ...] = ()  # the crates that get counters, each with its folder's name

    def movable_manifest(self) -> str:
        """With absolute paths."""

        def absolute(key: re.Match[str]) -> str:
            return f"{key[1]} = {quoted((self.folder / json.loads(key[2])).resolve())}"

        return _FILE.sub(absolute, (self.folder / "Cargo.toml").read_text(encoding="utf-8"))

    def cargo(self, command: str, *options: str) -> subprocess.CompletedProcess[str]:
        usual = ["--release", "--quiet", "--message-format=short", "--target-dir", str(target_folder())]
        # With DOCS_RS, CubeCL's build leaves the linking of LLVM to the driver's.
        settings = {"DOCS_RS": "1", "CUBESMITH_LLVM": str(self.llvm)} if self.llvm else {}
        if self.counted:
            # Generic code is compiled where it is used, which may be the driver.
            crates = [manifest_in(self.folder)["package"]["name"], *dict(self.counted)]
            usual += [f'--config=profile.release.package.{crate}.debug="{_MARK}"' for crate in crates]
            settings |= {"CUBESMITH_COUNTED": "/".join(dict(self.counted).values())} | _counting_rustc()
        return subprocess.run(
            ["cargo", command, *usual, *["--features=llvm"] * bool(self.llvm), *options],
            cwd=self.folder,
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
