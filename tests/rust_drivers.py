"""What the tests of the real CubeCL, cubek and naga share."""

from cubesmith.compilers.core.names import parse_target
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.cubecl.releases import RELEASES
from cubesmith.compilers.cubek.compiler import DRIVER as CUBEK
from cubesmith.compilers.naga.compiler import DRIVER as NAGA
from cubesmith.compilers.rust.cargo import Project
from cubesmith.compilers.rust.llvm import found_llvm

DRIVERS = {release.name: release.driver for release in RELEASES} | {"cubek": CUBEK, "naga": NAGA}


def project_of(driver):
    return Project(driver.folder, found_llvm(True, print) if driver.may_link_llvm else None)


def verdict_of(judge, target, valid):
    return judge.judge([Trial(valid)], [parse_target(target)])[0][parse_target(target)]
