"""The runtime of a compiler's own that runs its MSL."""

from cubesmith.compilers.core.compiler import Host, OwnRuntime
from cubesmith.runtimes.core.installation import Unavailable
from cubesmith.runtimes.cuda.host import CUDA_HOST
from cubesmith.runtimes.discovery.fetch import Notify
from cubesmith.runtimes.discovery.kind import Search
from cubesmith.runtimes.metal.host import find_metal_host, metal_script


def metal_runtime(name: str, may_fetch: bool, notify: Notify) -> tuple[OwnRuntime, dict[str, Host]]:
    """With its host by that name, if it works here."""
    try:
        found = find_metal_host(Search(may_fetch, notify))
    except Unavailable as reason:
        return OwnRuntime(True, unavailable=f"MSL is run as C++, but: {reason}. {CUDA_HOST.advice}"), {}
    return OwnRuntime(True, found.plane_size, dict(found.versions)), {name: Host(found, metal_script)}
