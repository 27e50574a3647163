"""The runtimes by name, and which of them work on this machine."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from cubesmith.runtimes.core.installation import Installation, Unavailable
from cubesmith.runtimes.cuda import gpu, host, nvrtc
from cubesmith.runtimes.discovery.fetch import Notify
from cubesmith.runtimes.discovery.kind import Search
from cubesmith.runtimes.webgpu import dawn, wgpu

# Quickest first: a failure on several targets is reported, and studied, on the earliest.
RUNTIMES = {kind.name: kind for kind in (wgpu.WGPU, dawn.DAWN, host.CUDA_HOST, gpu.CUDA, nvrtc.NVRTC)}


def survey(
    runtimes: Iterable[str], may_fetch: bool, notify: Notify, *, is_for_foreign_source: bool = False
) -> dict[str, Installation | Unavailable]:
    """For names such as `cuda-host@O2`, in the catalog's order. Each reason ends with advice."""
    search, wanted = Search(may_fetch, notify, is_for_foreign_source=is_for_foreign_source), set(runtimes)
    every = {
        f"{kind.name}@{level}".rstrip("@"): (kind, level)
        for kind in RUNTIMES.values()
        for level in ("", *kind.levels)
    }

    def find(runtime: str) -> Installation | Unavailable:
        kind, level = every[runtime]
        try:
            return search.find(kind, level)
        except Unavailable as reason:
            return Unavailable(f"{str(reason).rstrip('.')}. {kind.advice}")

    ordered = [runtime for runtime in every if runtime in wanted]
    with ThreadPoolExecutor() as pool:
        return dict(zip(ordered, pool.map(find, ordered), strict=True))
