"""The releases of CubeCL that the driver speaks, each a compiler of its own."""

from dataclasses import dataclass, replace
from pathlib import Path

from cubesmith.compilers.core.compiler import Compiler
from cubesmith.compilers.core.metal import metal_runtime
from cubesmith.compilers.cubecl.macro import MACRO, WithMacro
from cubesmith.compilers.rust.building import Checkout, RustDriver, crate_version
from cubesmith.compilers.rust.plugin import NATIVE_RUNTIMES, checkout_named, driver_plugin
from cubesmith.language.types import NARROW
from cubesmith.runtimes.discovery.conda import Bundle, fetched
from cubesmith.runtimes.discovery.fetch import FetchFailed, Notify
from cubesmith.runtimes.webgpu.shader_tools import found_tools

_FOLDER = Path(__file__).with_name("driver")
_CRATES = ("cubecl-core", "cubecl-cpp", "cubecl-wgpu", "cubecl-cpu", "cubecl-cuda")
_COUNTED = ("cubecl-core", "cubecl-ir", "cubecl-opt", "cubecl-cpp", "cubecl-wgpu")
_HIP = Bundle("hip-6.3.3", ("hip-runtime-amd ==6.3.3",), "AMD's hiprtc (about 120 MiB)")
_METAL = "metal"
# spirv-val says one of these first of nearly every kernel with planes, and drivers run those kernels.
_OF_EVERY_PLANE = ("BuiltIn Subgroup", "Execution scope is limited to Subgroup")
_REVISIONS = "CubeCL 0.10.0 and 0.11.4"


def _checkout(folder: Path) -> Checkout:
    places = {crate: {"path": str(folder / "crates" / crate)} for crate in _CRATES}
    return Checkout(folder, crate_version(folder, "crates/cubecl-core"), places)


_NARROW = frozenset(map(str, NARROW))
_NEWEST = RustDriver(
    "CubeCL 0.11", _FOLDER, _checkout, _REVISIONS, (*_COUNTED, "cubecl-spirv", "cubecl-llvm")
)
_OLDER = RustDriver("CubeCL 0.10", _FOLDER / "v0_10", _checkout, _REVISIONS, _COUNTED)


@dataclass(frozen=True, slots=True)
class Release:
    name: str
    driver: RustDriver
    runtimes: tuple[str, ...] = ()

    def status(self) -> str:
        return self.driver.status()

    def find(self, given: str | None, may_fetch: bool, notify: Notify, counting: bool = False) -> Compiler:
        driver = self.driver
        if folder := checkout_named(given):
            driver = _OLDER if driver.checkout_in(folder).version.startswith("0.10.") else _NEWEST
        tools = _tools(may_fetch, notify) if driver is _NEWEST else {}
        plugin, project = driver_plugin(driver, self.name, given, may_fetch, notify, counting, tools)
        if not plugin.own_runtimes:
            return plugin
        metal, hosts = metal_runtime(_METAL, may_fetch, notify)
        runtimes = {**plugin.own_runtimes, _METAL: replace(metal, lacks=_NARROW | {"f64", "special-floats"})}
        # This hiprtc comes without the header for bf16, and without `__activemask`.
        runtimes["hip"] = replace(runtimes["hip"], lacks=frozenset(["bf16", "plane_elect"]))
        validators = {} if runtimes["spirv"].unavailable else {"native-spirv": "spirv"}
        plugin = replace(
            plugin,
            own_runtimes=runtimes,
            lacks_by_language={"wgsl": _NARROW},
            printed_for=(_METAL,),
            hosts=hosts,
            validators=validators,
            harmless=_OF_EVERY_PLANE,
        )
        return WithMacro.of(plugin, project) if project else plugin


def _tools(may_fetch: bool, notify: Notify) -> dict[str, str]:
    """The variables that tell the driver where its validators are."""
    paths = {"SPIRV_VAL": found_tools(may_fetch, notify).get("spirv-val"), "HIPRTC": "libhiprtc.so"}
    try:
        if may_fetch:
            paths["HIPRTC"] = str(fetched(_HIP, "HIP is to be checked", notify) / "lib/libhiprtc.so")
    except FetchFailed as failure:
        notify(f"Trying the system's hiprtc, because cubesmith {failure}")
    return {f"CUBESMITH_{tool}": path for tool, path in paths.items() if path}


RELEASES = (
    Release("cubecl", _NEWEST, (*NATIVE_RUNTIMES, "spirv", "hip", _METAL, MACRO)),
    Release("cubecl-0.10", _OLDER),
)
