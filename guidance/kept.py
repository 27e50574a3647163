"""The folder of cases that reached something new. A campaign starts from it, and adds to it."""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cubesmith.language.errors import UsageError
from cubesmith.language.text.reader import case_text_in
from cubesmith.triage.storage import write_atomically

MOST_KEPT = 1000
_OURS = re.compile(r"kept-[0-9a-f]{16}\.case")  # any other file is the user's, and is never removed


@dataclass(slots=True, eq=False)
class Kept:
    path: Path
    is_useful: bool | None = None  # whether it reached something first, once it has run in this campaign
    uses: int = 0  # as a parent

    @property
    def is_ours(self) -> bool:
        return bool(_OURS.fullmatch(self.path.name))

    def text(self) -> str:
        """Raises CaseError, also if another campaign has removed it."""
        return case_text_in(self.path)


def _age(path: Path) -> float:
    with suppress(FileNotFoundError):
        return path.stat().st_mtime
    return 0.0


class KeptCases:
    def __init__(self, folder: Path, most: int = MOST_KEPT) -> None:
        if folder.exists() and not folder.is_dir():
            raise UsageError(f"--guided takes a folder, and {folder} is a file")
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.most = folder, most
        paths = sorted(filter(Path.is_file, folder.glob("*.case")), key=lambda path: (_age(path), path))
        self.cases = list(map(Kept, paths))  # the oldest first

    def hold(self, case: Kept) -> None:
        """For one that has begun to fail. It becomes the newest, so it goes last and runs first."""
        with suppress(FileNotFoundError, ValueError):
            if case.is_ours:
                os.utime(case.path)
            self.cases.append(self.cases.pop(self.cases.index(case)))

    def add(self, text: str) -> None:
        path = self.folder / f"kept-{hashlib.sha256(text.encode()).hexdigest()[:16]}.case"
        write_atomically(path, text)
        self.cases = [*(own for own in self.cases if own.path != path), Kept(path, is_useful=True)]
        ours = [own for own in self.cases if own.is_ours]
        # What the oldest were the first to reach, any fresh program soon reaches too.
        for surplus in sorted(ours, key=lambda own: own.is_useful is not False)[: -self.most]:
            self.cases.remove(surplus)
            surplus.path.unlink(missing_ok=True)
