"""A long-lived Node process that answers requests in JSON. It is its worker's child, and dies with it."""

import json
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from cubesmith.runtimes.workers.worker import how_it_ended

_LOG_BYTES = 2000
_MARK = "cubesmith-answer "  # native code prints on the same stream


class NodeChild:
    def __init__(self, node: str, script: Path, arguments: Sequence[str]) -> None:
        self._process = subprocess.Popen(
            [node, script, _MARK, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def ask(self, request: str, **fields: object) -> Any:
        """Raises RuntimeError if the script throws or Node dies. The worker's parent limits the time."""
        process, log = self._process, b""
        assert process.stdin and process.stdout
        with suppress(OSError):
            process.stdin.write(json.dumps({"request": request, **fields}).encode() + b"\n")
            process.stdin.flush()
        for line in process.stdout:
            if line.startswith(_MARK.encode()) and line.endswith(b"\n"):
                answer = json.loads(line[len(_MARK) :])
                if "error" in answer:
                    raise RuntimeError(answer["error"])
                return answer
            log = (log + line)[:_LOG_BYTES]
        raise RuntimeError(f"Node {how_it_ended(process.wait())}\n{log.decode(errors='replace')}".strip())
