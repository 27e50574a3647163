"""How this system links and loads the libraries that `cuda-host` builds."""

import _ctypes
import ctypes
import sys
from collections.abc import Sequence
from pathlib import Path

if sys.platform == "win32":
    SUFFIX = ".dll"

    def link_options(earlier: Sequence[Path]) -> list[str]:
        """A DLL can leave no name open. `earlier` are the libraries whose names it uses."""
        runtime = ("mingw32", "gcc", "mingwex", "msvcrt", "kernel32")
        return ["-x", "none", *map(str, earlier), "-nodefaultlibs", *[f"-l{name}" for name in runtime] * 2]

    def share_math_library() -> None:
        """Each DLL links its own."""

    def unload(library: ctypes.CDLL) -> None:
        _ctypes.FreeLibrary(library._handle)

else:
    SUFFIX = ".so"

    def link_options(earlier: Sequence[Path]) -> list[str]:
        """The C and math libraries are in this process already, and linking them would cost time."""
        if sys.platform == "darwin":
            return ["-nodefaultlibs", "-lSystem", "-undefined", "dynamic_lookup"]
        return ["-nodefaultlibs", "-lgcc"]

    def share_math_library() -> None:
        ctypes.CDLL("libm.dylib" if sys.platform == "darwin" else "libm.so.6", ctypes.RTLD_GLOBAL)

    def unload(library: ctypes.CDLL) -> None:
        _ctypes.dlclose(library._handle)
