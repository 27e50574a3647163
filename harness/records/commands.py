"""The commands that cubesmith prints."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cubesmith.harness.records.summary import FindingRecord
from cubesmith.triage.corpus_entry import CASE_FILE

NAME = "cubesmith"


def this_program() -> list[str]:
    """It works with any PATH."""
    if script := shutil.which(NAME, path=Path(sys.executable).parent):
        return [Path(script).as_posix()]
    if sys.platform == "win32":
        return [Path(sys.executable).as_posix(), "-m", NAME]
    paths = filter(None, [str(Path(__file__).parents[3]), os.environ.get("PYTHONPATH")])
    return ["env", f"PYTHONPATH={os.pathsep.join(paths)}", sys.executable, "-P", "-m", NAME]


def joined(words: Sequence[str]) -> str:
    """A path may have bytes that are not UTF-8, and no stored text can. They are all inside single quotes."""
    return re.sub(
        "[\udc80-\udcff]", lambda byte: f"'\"$(printf '\\{ord(byte[0]) & 0xFF:o}')\"'", shlex.join(words)
    )


def for_this_shell(*words: str) -> str:
    """tox does not put cubesmith on the user's PATH."""
    program, on_path = this_program(), shutil.which(NAME)
    is_on_path = on_path and Path(on_path) == Path(program[0]) and "TOX_ENV_NAME" not in os.environ
    return joined([*([NAME] if is_on_path else program), *words])


def options_of(finding: FindingRecord) -> str:
    """Release 0.1.0 stored only the whole command."""
    if finding.options is not None:
        return finding.options
    with suppress(ValueError):
        words = shlex.split(finding.command)
        return shlex.join(words[words.index("--targets") :])
    return ""


def for_any_machine(command: str, path: str, finding: FindingRecord) -> str:
    """To be run in the folder of results. The campaign's own paths may be those of a runner that is gone."""
    return f"{NAME} {command} {shlex.quote(path)} {options_of(finding)}".strip()


def script_for(
    finding: FindingRecord, local_options: Sequence[str] | None = None, marker: tuple[str, Path] | None = None
) -> str:
    """For `reproduce.sh`. Where the campaign ran, it needs no cubesmith on the PATH."""
    anywhere = f'cd "$(dirname "$0")" || exit 2\n{for_any_machine("run", CASE_FILE, finding)}'
    if local_options is None:
        return anywhere
    here = f'{joined(this_program())} run "$(dirname "$0")/{CASE_FILE}" {joined(local_options)}'
    is_here = f"[ -e {joined([sys.executable])} ] && [ -d {joined([str(Path.cwd())])} ]"
    if marker and "--plugin" in local_options:  # a copy of the project is to run its own compiler
        above, ours = f'"$(dirname "$0")"/{joined([marker[0]])}', joined([str(marker[1])])
        is_here += f" && {{ [ ! -e {above} ] || [ {above} -ef {ours} ]; }}"
    return f"if {is_here}; then exec {here}; fi\n{anywhere}"
