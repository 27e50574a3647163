"""Builds many programs that have real `#[cube]` kernels in one go, with the driver's own dependencies."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from cubesmith.compilers.core.errors import SILENT_DEATH
from cubesmith.compilers.rust.cargo import Project, manifest_in, quoted, target_folder
from cubesmith.language.errors import UsageError
from cubesmith.runtimes.core.artifact import Failure
from cubesmith.runtimes.workers.worker import how_it_ended

_PROGRAM = "cubesmith-kernels"
_FOR_LLVM = Path(__file__).with_name("llvm.rs")
_ERROR = re.compile(r"^kernel(\d+)\.rs:\d+:\d+: (error.*)", re.MULTILINE)
_PANIC = re.compile(r"panicked at .*\n(.*)")


def outputs_of(
    programs: Sequence[str], driver: Project, environment: Mapping[str, str], timeout: float
) -> list[str | Failure]:
    """What each one prints."""
    with tempfile.TemporaryDirectory(prefix="cubesmith-") as folder:
        project, left, refused = Path(folder), dict(enumerate(programs)), dict[int, Failure]()
        while left and (errors := _build(project, driver, left)):
            refused |= errors
            left = {number: text for number, text in left.items() if number not in errors}
        settings = {**os.environ, "XDG_RUNTIME_DIR": folder, **environment}
        return [refused.get(at) or _run(project, at, settings, timeout) for at in range(len(programs))]


def _build(project: Path, driver: Project, programs: Mapping[int, str]) -> dict[int, Failure]:
    """One executable, which runs the program that its argument numbers. Gives those that rustc refuses."""
    manifest = driver.movable_manifest()
    target = f'[[bin]]\nname = "{_PROGRAM}"\npath = "main.rs"\n'
    (project / "Cargo.toml").write_text(re.sub(r"\[\[bin\]\]\n.*\n.*\n", target, manifest), encoding="utf-8")
    shutil.copy(driver.folder / "Cargo.lock", project)
    for number, text in programs.items():
        (project / f"kernel{number}.rs").write_text(text, encoding="utf-8")
    arms = "".join(f'"{number}" => kernel{number}::main(), ' for number in programs)
    (project / "main.rs").write_text(
        "".join(f"mod kernel{number};\n" for number in programs)
        + f"#[path = {quoted(_FOR_LLVM)}] mod llvm;\n" * bool(driver.llvm)
        + f"fn main() {{ match &*std::env::args().nth(1).unwrap() {{ {arms}_ => () }} }}\n"
    )

    unoptimized = f"profile.release.package.{manifest_in(driver.folder)['package']['name']}.opt-level=0"
    with FileLock(f"{target_folder()}.lock"):
        done = replace(driver, folder=project).cargo("build", "--config", unoptimized)
        if not done.returncode:
            shutil.move(target_folder() / "release" / _PROGRAM, project / _PROGRAM)
        # Each project is a new package to cargo, which would keep its executable for ever.
        for leftover in (target_folder() / "release/deps").glob(f"{_PROGRAM.replace('-', '_')}-*"):
            leftover.unlink()
    errors = _ERROR.findall(done.stderr)
    if done.returncode and not errors:
        raise UsageError(f"cargo could not build the kernels:\n{done.stderr}")
    return {
        int(at): Failure("rejected", f"rustc refuses the kernel, {words}") for at, words in reversed(errors)
    }


def _run(project: Path, number: int, environment: Mapping[str, str], timeout: float) -> str | Failure:
    command = [str(project / _PROGRAM), str(number)]
    try:
        done = subprocess.run(
            command, env=environment, timeout=timeout, capture_output=True, text=True, errors="replace"
        )
    except subprocess.TimeoutExpired:
        return Failure("timeout", f"no answer in {timeout:g} s")
    if not done.returncode:
        return done.stdout
    panic = _PANIC.search(done.stderr)
    return Failure(
        "crash", f"{panic[1] if panic else f'{SILENT_DEATH} {how_it_ended(done.returncode)}'}\n{done.stderr}"
    )
