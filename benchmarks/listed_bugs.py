"""The shipped corpus's bugs in other people's toolchains, and how each one counts."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

import msgspec
from packaging.specifiers import SpecifierSet

from cubesmith.triage.corpus import SHIPPED, entries_in
from cubesmith.triage.corpus_entry import ENTRY_FILE, PASS, TOOLCHAIN, Entry


class Remarks(msgspec.Struct, frozen=True):
    """The keys of `entry.json` that say how an entry counts."""

    not_a_bug: Literal["", "allowed", "unimplemented"] = ""
    fixed_in: str = ""  # a release, newer than those that were run, that has the fix
    notes: tuple[str, ...] = ()  # Markdown. A note that several entries share is printed once


class Standing(Enum):
    NEW = auto()  # in a current release, with no upstream report that we found
    OTHER = auto()
    REPEAT = auto()
    NO_BUG = auto()


@dataclass(frozen=True, slots=True)
class Release:
    label: str
    version: str


@dataclass(frozen=True, slots=True)
class Toolchain:
    title: str
    versioned_as: str  # what its entries' ranges are versions of; empty if only one release was run
    current: Release | None  # None if no current release was run
    method: str


# By their folder in the corpus.
TOOLCHAINS = {
    "cubecl": Toolchain(
        "CubeCL",
        "CubeCL",
        Release("CubeCL 0.11.4", "0.11.4"),
        """The cases were run on 0.11.4 and 0.10.0. Each bug in WGSL or CUDA is confirmed by an
        [ordinary `#[cube]` kernel](reference/cubecl.md#how-a-case-reaches-cubecl). Such a kernel is Rust, so
        the expected result follows from Rust's rules, from CubeCL's own behaviour at run time, or from CUDA's
        rules for the source that CubeCL prints. 0.10 was fuzzed less, so a campaign on it may find
        more. What is said of 0.12.0-pre.1 comes from reading its source, and not from a run. A bug that only
        this pre-release fixes is not counted as current, although 0.11.4 has it. The SPIR-V was run on
        lavapipe only. The bugs of the LLVM back end were traced in its source, which 0.12.0-pre.1 leaves
        as it is.""",
    ),
    "cubek": Toolchain(
        "cubek",
        "cubek-reduce",
        Release("cubek-reduce 0.3.1", "0.3.1"),
        """The cases were run on cubek-reduce 0.3.1 with CubeCL 0.11.4, on lavapipe. Each fails alike through
        WGSL and through SPIR-V.""",
    ),
    "clad": Toolchain(
        "Clad",
        "Clad",
        Release("Clad 2.4", "2.4"),
        """The cases were run on the Clad 2.3 inside ROOT 6.40.04, and on Clad 2.4 as a plug-in of Clang 16.
        Most were also run on Clad's main branch of August 2026, which calls itself 2.5.0.dev. A bug that
        either build lacks is not counted as current, unless a note says otherwise. No CUDA kernel's gradient
        was run on a GPU.""",
    ),
    "slang": Toolchain(
        "Slang",
        "Slang",
        Release("Slang 2026.12", "2026.12"),
        """The cases were run on Slang 2026.12, which is in slangpy 0.43.1. Its WGSL and SPIR-V ran on
        lavapipe. Those that need `slang:cuda` or NVIDIA's driver were run on an H100 or an H200.""",
    ),
    "warp": Toolchain(
        "Warp",
        "Warp",
        Release("Warp 1.20.1", "1.20.1"),
        "The cases were run on Warp 1.20.1, on its CPU device and on an H100.",
    ),
    "naga": Toolchain(
        "naga",
        "wgpu-py",
        Release("wgpu-py 0.33.0", "0.33.0"),
        """naga is wgpu's shader compiler, and the versions here are those of wgpu-py. The cases were run on
        0.19.3, 0.22.2, 0.25.0, 0.28.1 and 0.33.0. Other releases are taken to behave like those with the same
        major version of naga. The range "all" includes old releases on which another bug, or a missing
        feature, comes first. Where naga refuses standard WGSL, Tint accepts the shader and computes what the
        oracle does. The 64-bit types are wgpu's own extension and have no specification, so those bugs are
        argued from naga's own behaviour or from WGSL's rules for narrower types. One entry may cover several
        missing cases of one kind. wgpu-py 0.33.0 has naga 29.0.3. The cases were also run on naga 30.0.2
        and 31.0.1, which have every bug of that release that is not marked as fixed.""",
    ),
    "naga-31": Toolchain(
        "naga's other readers and writers",
        "naga",
        Release("naga 31.0.1", "31.0.1"),
        """The cases were run on 30.0.2 and 31.0.1, through the [naga compiler](reference/naga.md), with
        lavapipe. naga's GLSL is held to WGSL's rules, as its other output is.""",
    ),
    "tint": Toolchain(
        "Tint",
        "",
        Release("webgpu 0.6.2", "0.6.2"),
        "Tint is Dawn's shader compiler. It was run as npm's `webgpu` package, version 0.6.2.",
    ),
    "lavapipe": Toolchain(
        "lavapipe",
        "",
        Release("Mesa 26.2.3", "26.2.3"),
        """lavapipe is Mesa's software Vulkan driver, and the cases were run on version 26.2.3. Unless a note
        says otherwise, the same WGSL passes on NVIDIA's driver.""",
    ),
    "nvrtc": Toolchain(
        "NVRTC",
        "NVRTC",
        Release("NVRTC 13.5", "13.5"),
        """NVRTC is NVIDIA's run-time CUDA compiler. The kernels ran on an H100 or an H200 with NVRTC 13.0.
        What is said of later versions comes from reading their PTX or machine code, unless a note says that
        they were run.""",
    ),
    "nvidia-vulkan": Toolchain(
        "NVIDIA's Vulkan driver",
        "",
        None,
        """The cases were run on driver 580.178.04, through wgpu-py 0.33.0 or through Dawn. The same WGSL
        passes on lavapipe. Entries count cases that fail in different ways, so some may share a cause. No
        newer driver was tried, so none of these bugs is counted as current.""",
    ),
}


@dataclass(frozen=True, slots=True)
class Bug:
    entry: Entry
    remarks: Remarks

    @property
    def toolchain(self) -> str:
        return self.entry.folder.parent.name

    @property
    def failures(self) -> dict[str, str]:
        return {target: outcome for target, outcome in self.entry.expected.items() if outcome != PASS}

    @property
    def target(self) -> str:
        return next(iter(self.failures))

    @property
    def is_wrong_result(self) -> bool:
        return "wrong-result" in self.failures.values()

    @property
    def versions(self) -> SpecifierSet:
        """Those of the first component, which is the one at fault."""
        return SpecifierSet(next(iter(self.entry.versions.values())).removeprefix("*"))

    @property
    def is_current(self) -> bool:
        current = TOOLCHAINS[self.toolchain].current  # a new folder needs its row in TOOLCHAINS
        return current is not None and current.version in self.versions and not self.remarks.fixed_in

    @property
    def standing(self) -> Standing:
        if self.remarks.not_a_bug:
            return Standing.NO_BUG
        if self.entry.counted_under:
            return Standing.REPEAT
        return Standing.NEW if self.is_current and not self.entry.upstream else Standing.OTHER


def listed_bugs() -> list[Bug]:
    return [
        Bug(entry, msgspec.json.decode((entry.folder / ENTRY_FILE).read_bytes(), type=Remarks))
        for entry in entries_in(SHIPPED)
        if entry.origin == TOOLCHAIN
    ]


def standing_as(bugs: Iterable[Bug], *standings: Standing) -> list[Bug]:
    return [bug for bug in bugs if bug.standing in standings]


def distinct(bugs: Iterable[Bug]) -> list[Bug]:
    """Those that count: one for each cause that the toolchain's own rules call a bug."""
    return standing_as(bugs, Standing.NEW, Standing.OTHER)
