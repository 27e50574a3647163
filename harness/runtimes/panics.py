"""Keeps the text of a Rust panic, which a long backtrace would push out of a dead worker's last words."""

import re
from contextlib import suppress

from harness.worker import Worker

_PANIC = re.compile(
    r"^thread '.*?panicked at (.*?)(?=^note: run with|^stack backtrace:|^thread |\Z)",
    re.DOTALL | re.MULTILINE,
)
_MOST_CHARACTERS = 2000


class ToolchainWorker(Worker):
    def _post_mortem(self, log_start: int) -> str:
        log = b""
        with suppress(OSError):
            log = (self._scratch / "log").read_bytes()[log_start:]
        account = super()._post_mortem(log_start)
        if panic := _PANIC.search(log.decode(errors="replace")):
            return f"{account.splitlines()[0]}\npanicked at {panic[1].strip()[:_MOST_CHARACTERS]}"
        return account
