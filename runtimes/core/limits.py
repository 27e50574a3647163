"""Notices that the machine has reached a limit, so that it is not taken for a toolchain's bug."""

import re
import shutil
import sys
import tempfile

from cubesmith.language.errors import UsageError

_LEAST_ROOM = 4 << 20  # bytes
_NO_ROOM = re.compile("No space left on device|Disk quota exceeded")
_NO_MEMORY = "(?i)out of memory|memory exhausted|allocate memory|memory allocation|MemoryError|bad_alloc"
# Each option of `ulimit`, and what a toolchain says at that limit. The words count only if it is set.
_AT_LIMITS = {
    "-f": "File too large|File size limit exceeded|SIGXFSZ",
    "-t": "CPU time limit exceeded|SIGXCPU|SIGKILL|Killed",
    "-v": _NO_MEMORY,
    "-d": _NO_MEMORY,
}


class LimitReached(UsageError):
    pass


if sys.platform == "win32":

    def limit_stack(size: int) -> None:
        """Here an executable fixes its own."""

    def _is_set(option: str) -> bool:
        return False

else:
    import resource

    def limit_stack(size: int) -> None:
        soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
        if soft == resource.RLIM_INFINITY or soft > size:
            resource.setrlimit(resource.RLIMIT_STACK, (size, hard))

    def _is_set(option: str) -> bool:
        limits = {
            "-f": resource.RLIMIT_FSIZE,
            "-t": resource.RLIMIT_CPU,
            "-v": resource.RLIMIT_AS,
            "-d": resource.RLIMIT_DATA,
        }
        return resource.getrlimit(limits[option])[0] != resource.RLIM_INFINITY


def tells_of_a_shortage(last_words: str) -> bool:
    return bool(_NO_ROOM.search(last_words) or re.search(_NO_MEMORY, last_words))


def check_limits(last_words: str) -> None:
    """After a failure. A toolchain that cannot write its files fails with no bug of its own."""
    folder = tempfile.gettempdir()
    usage = shutil.disk_usage(folder)
    if _NO_ROOM.search(last_words) or (usage.total and usage.free < _LEAST_ROOM):
        raise LimitReached(f"the disk for temporary files is full: {folder}. Make room, or set TMPDIR")
    for option, words in _AT_LIMITS.items():
        if _is_set(option) and (said := re.search(words, last_words)):
            raise LimitReached(f"a toolchain reached this machine's `ulimit {option}`: {said[0]}")
