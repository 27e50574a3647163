"""The folder of cases that reached something new. A campaign starts from it, and adds to it."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cubesmith.language.errors import UsageError
from cubesmith.triage.storage import write_atomically

MOST_KEPT = 1000
_OURS = re.compile(r"kept-[0-9a-f]{16}\.case")  # any other file is the user's, and is never removed


@dataclass(slots=True, eq=False)
class Kept:
    path: Path
    is_useful: bool | None = None  # whether it reached something first, once it has run in this campaign
    uses: int = 0  # as a parent

    def text(self) -> str:
        """Empty if another campaign has removed it."""
        with suppress(FileNotFoundError):
            return self.path.read_text(encoding="utf-8-sig", errors="replace")
        return ""


def _age(path: Path) -> float:
    with suppress(FileNotFoundError):
        return path.stat().st_mtime
    return 0.0


class KeptCases:
    def __init__(self, folder: Path, most: int = MOST_KEPT) -> None:
        if folder.exists() and not folder.is_dir():
            raise UsageError(f"--guided takes a folder, and {folder} is a file")
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self._most = folder, most
        paths = sorted(filter(Path.is_file, folder.glob("*.case")), key=lambda path: (_age(path), path))
        self.cases = list(map(Kept, paths))  # the oldest first

    def add(self, text: str) -> None:
        path = self.folder / f"kept-{hashlib.sha256(text.encode()).hexdigest()[:16]}.case"
        write_atomically(path, text)
        self.cases = [*(own for own in self.cases if own.path != path), Kept(path, is_useful=True)]
        ours = [own for own in self.cases if _OURS.fullmatch(own.path.name)]
        # What the oldest were the first to reach, any fresh program soon reaches too.
        for surplus in sorted(ours, key=lambda own: own.is_useful is not False)[: -self._most]:
            self.cases.remove(surplus)
            surplus.path.unlink(missing_ok=True)
