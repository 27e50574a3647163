"""Finds cubek-reduce: the pinned release, or a checkout with the CubeCL that it asks for."""

from pathlib import Path

from cubesmith.compilers.core.compiler import Compiler
from cubesmith.compilers.rust.building import Checkout, RustDriver, crate_version
from cubesmith.compilers.rust.cargo import manifest_in
from cubesmith.compilers.rust.plugin import NATIVE_RUNTIMES, driver_plugin
from cubesmith.runtimes.discovery.fetch import Notify

_CRATE = "crates/cubek-reduce"
_PLACE_KEYS = ("version", "git", "rev", "tag", "branch", "path")


def _checkout(folder: Path) -> Checkout:
    version, home = crate_version(folder, _CRATE), folder / _CRATE
    wanted = manifest_in(home)["dependencies"]["cubecl"]
    if isinstance(wanted, dict) and wanted.get("workspace"):
        wanted, home = manifest_in(folder)["workspace"]["dependencies"]["cubecl"], folder
    keys = (
        {"version": wanted} if isinstance(wanted, str) else {k: wanted[k] for k in _PLACE_KEYS if k in wanted}
    )
    core = dict(keys)
    if "path" in keys:
        keys["path"], core["path"] = (
            str(home / keys["path"]),
            str((home / keys["path"]).with_name("cubecl-core")),
        )
    places = {"cubek-reduce": {"path": str(folder / _CRATE)}, "cubecl": keys, "cubecl-core": core}
    return Checkout(folder, version, places)


DRIVER = RustDriver(
    "cubek 0.3", Path(__file__).with_name("driver"), _checkout, "cubek-reduce 0.3.1", ("cubek-reduce",)
)


class CubekDriver:
    name = "cubek"
    runtimes = NATIVE_RUNTIMES

    def status(self) -> str:
        return DRIVER.status()

    def find(self, given: str | None, may_fetch: bool, notify: Notify, counting: bool = False) -> Compiler:
        return driver_plugin(DRIVER, self.name, given, may_fetch, notify, counting)[0]
