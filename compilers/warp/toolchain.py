"""Builds and runs a Warp module. A reproducer holds all that follows, so it may use nothing of ours."""

import importlib.util
import itertools
import os
import pickle
import re
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

GUARD_BYTES = 256
_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGABRT)


class CrashError(Exception):
    kind = "crash"


class UnsupportedError(Exception):
    kind = "unsupported"


@contextmanager
def _diagnostics_in_errors() -> Iterator[None]:
    """Warp's exception has only an error code, and its compilers print the reason."""
    usual = os.dup(2)
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        os.dup2(log.fileno(), 2)
        try:
            yield
        except Exception as error:
            log.seek(0)
            if errors := re.findall(r"\berror: .*", log.read()):
                raise RuntimeError(f"{errors[0]}\n{error}") from None
            raise
        finally:
            os.dup2(usual, 2)
            os.close(usual)


class Toolchain:
    def __init__(self, device: str) -> None:
        import warp as wp

        self.folder = Path(tempfile.mkdtemp())
        wp.config.kernel_cache_dir = str(self.folder / "cache")
        wp.config.log_level = wp.LOG_ERROR
        wp.init()
        if device == "gpu" and not wp.is_cuda_available():
            raise RuntimeError("Warp finds no CUDA device")
        self.wp, self.numbers, self.modules = wp, itertools.count(), list[Any]()
        self.device = {"cpu": "cpu", "gpu": "cuda:0", "ptx": None}[device]
        self.versions = {"warp": wp.__version__}
        if device == "gpu":
            self.versions["device"] = wp.get_device(self.device).name

    def build(self, source: str) -> Any:
        """Warp reads a kernel's source from its file."""
        (path := self.folder / f"kernel_{next(self.numbers)}.py").write_text(source)
        specification = importlib.util.spec_from_file_location(path.stem, path)
        assert specification
        assert specification.loader
        try:
            specification.loader.exec_module(module := importlib.util.module_from_spec(specification))
        except SyntaxError as error:
            if error.msg.startswith("too many"):
                raise UnsupportedError(f"Python says: {error.msg}") from None
            raise
        kernel = module.cubesmith_kernel
        with _diagnostics_in_errors():
            if self.device:
                # With another size of block than a launch takes, the launch would compile it again.
                kernel.module.load(self.wp.get_device(self.device), 1 if self.device == "cpu" else 256)
            else:
                self.wp.compile_aot_module(
                    kernel.module, arch=90, use_ptx=True, module_dir=str(self.folder / "ptx")
                )
        return kernel

    def launch(self, kernel: Any, launch: dict[str, Any], contents: list[bytes]) -> list[bytes]:
        """On the CPU it runs in a fork, since Warp takes seconds to start again after a crash."""
        if self.device != "cpu":
            return self._launch(kernel, launch, contents)
        answer = self.folder / "answer"
        if not (child := os.fork()):
            try:
                answer.write_bytes(pickle.dumps(self._launch(kernel, launch, contents)))
                os._exit(0)
            finally:
                os._exit(1)
        if not (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])):
            return list(pickle.loads(answer.read_bytes()))
        if -status in _FAULTS:
            raise CrashError(
                f"while launching: the kernel's process was killed by {signal.Signals(-status).name}"
            )
        return self._launch(kernel, launch, contents)  # an exception is then raised here

    def _launch(self, kernel: Any, launch: dict[str, Any], contents: list[bytes]) -> list[bytes]:
        """A binding whose name starts with d_ is the gradient of the one with the rest of that name."""
        import numpy as np

        wp, names = self.wp, [binding["name"] for binding in launch["bindings"]]
        memory = [wp.array(np.frombuffer(data, np.uint8), device=self.device) for data in contents]

        def view(name: str, dtype: Any, **more: Any) -> Any:
            whole = memory[names.index(name)]
            length = max((whole.size - 2 * GUARD_BYTES) // wp.types.type_size_in_bytes(dtype), 1)
            return wp.array(
                ptr=whole.ptr + GUARD_BYTES, dtype=dtype, shape=length, device=self.device, **more
            )

        arguments = []
        for parameter in kernel.adj.args:
            name, dtype = parameter.label, getattr(parameter.type, "dtype", None)
            if dtype is None:
                arguments.append(parameter.type(view(name, parameter.type).numpy()[0].item()))
            else:
                arguments.append(
                    view(name, dtype, grad=view(f"d_{name}", dtype) if f"d_{name}" in names else None)
                )
        with wp.Tape() as tape:
            wp.launch(
                kernel, int(np.prod([*launch["grid"], *launch["block"]])), arguments, device=self.device
            )
        if any(name.startswith("d_") for name in names):
            tape.backward()
        return [whole.numpy().tobytes() for whole in memory]
