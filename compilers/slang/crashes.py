"""Names the functions in which Slang crashes. Without that, only a reduction could tell two crashes apart."""

import bisect
import ctypes
import mmap
import re
import signal
import struct
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from cubesmith.runtimes.core.limits import limit_stack

_MOST_FRAMES, _MOST_NAMED = 1024, 4
_ON_ITS_OWN_STACK, _STACK_BYTES = 0x08000000, 1 << 20  # the crash may be an overflow of the usual one
# Twice what Windows gives Slang. One of its endless recursions takes 20 seconds to fill the usual 8 MiB.
_MOST_STACK = 2 << 20
_ONLY_ONCE = 0x80000000
_SYMBOL_TABLE, _FUNCTION = 2, 2  # in ELF


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


class Stack:
    """That of a fork which crashes, in memory that its parent shares."""

    def __init__(self) -> None:
        size = ctypes.sizeof(array := ctypes.c_size_t * _MOST_FRAMES)
        self._frames = frames = array.from_buffer(mmap.mmap(-1, size))
        # The crash may be inside malloc, so the handler must not need it. The first backtrace does.
        (backtrace := _libc().backtrace)(frames, _MOST_FRAMES)
        self._handler = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(
            lambda _: backtrace(frames, _MOST_FRAMES)
        )
        self._room = ctypes.create_string_buffer(_STACK_BYTES)

    def watch(self) -> None:
        """For the fork to call. It still dies of the signal."""
        limit_stack(_MOST_STACK)
        _libc().sigaltstack(struct.pack("PiN", ctypes.addressof(self._room), 0, _STACK_BYTES), None)
        handler = ctypes.cast(self._handler, ctypes.c_void_p).value
        action = struct.pack("P128xIP", handler, _ON_ITS_OWN_STACK | _ONLY_ONCE, 0)
        for number in (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGABRT):
            _libc().sigaction(number, action, None)

    def clear(self) -> None:
        ctypes.memset(self._frames, 0, ctypes.sizeof(self._frames))

    @property
    def frames(self) -> list[int]:
        return list(filter(None, self._frames))


class Symbols:
    """The functions of a loaded library. A stripped one has none."""

    def __init__(self, library: ctypes.CDLL) -> None:
        data = Path(library._name).read_bytes()
        start, count = struct.unpack_from("<40xQ12xH", data)
        sections = [struct.unpack_from("<4xI16xQQI", data, start + 64 * at) for at in range(count)]
        base = ctypes.c_size_t.from_address(library._handle).value  # the first field of its link_map
        self._functions: list[tuple[int, int, bytes]] = []
        for _, offset, size, strings in (section for section in sections if section[0] == _SYMBOL_TABLE):
            for name, kind, address, length in struct.iter_unpack("<IB3xQQ", data[offset : offset + size]):
                if kind & 15 == _FUNCTION:
                    name += sections[strings][1]
                    self._functions.append((base + address, length, data[name : data.index(0, name)]))
        self._functions.sort()

    def described(self, frames: Sequence[int]) -> str:
        """Or nothing, if no frame has a name."""
        names = []
        for frame in frames:
            for start, length, name in self._functions[: bisect.bisect(self._functions, (frame + 1,))][-1:]:
                names += [_unqualified(name.decode())] * (frame <= start + length)
        if names and len(frames) == _MOST_FRAMES:  # the innermost call is then a matter of chance
            return f"it recurses without end in {', '.join(sorted(set(names[len(names) // 2 :])))}"
        innermost = list(dict.fromkeys(names))[:_MOST_NAMED]
        return f"it crashes in {', under '.join(innermost)}" if names else ""


def _unqualified(mangled: str) -> str:
    """A mangled name starts with its scopes and itself, each after its length."""
    name, rest = mangled, re.sub(r"^_Z[A-Z]*", "", mangled)
    while found := re.match(r"L?(\d+)", rest):
        end = found.end() + int(found[1])
        name, rest = rest[found.end() : end], rest[end:]
    return name
