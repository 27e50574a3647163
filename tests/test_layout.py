"""The rules of docs/architecture.md that import-linter does not hold."""

import ast
import graphlib
from collections import defaultdict
from pathlib import Path

import grimp
import pytest

from cubesmith.compilers.catalog import DRIVERS, OUR_COMPILERS
from cubesmith.runtimes.catalog import RUNTIMES
from support import ROOT

FOLDERS = ("language", "oracles", "generators", "runtimes", "compilers", "triage", "guidance", "harness")
SOURCES = [path.relative_to(ROOT) for folder in FOLDERS for path in sorted((ROOT / folder).rglob("*.py"))]
API = [path.relative_to(ROOT) for path in sorted((ROOT / "cubesmith").glob("*.py"))]


def test_no_folders_import_each_other():
    graph, imported = grimp.build_graph("cubesmith", cache_dir=None), defaultdict(set)
    folder_of = {
        ".".join(["cubesmith", *path.with_suffix("").parts]).removesuffix(".__init__"): path.parent
        for path in SOURCES
    }
    for module, folder in folder_of.items():
        others = graph.find_modules_directly_imported_by(module)
        imported[folder] |= {folder_of[other] for other in others} - {folder}
    assert Path("oracles/arithmetic") in imported[Path("oracles/interpreter")]
    graphlib.TopologicalSorter(imported).prepare()  # its error names the cycle


def test_no_folder_has_more_than_twenty_modules():
    folders = [path.parent for path in SOURCES]
    assert {folder for folder in folders if folders.count(folder) > 20} == set()


@pytest.mark.parametrize(
    "path",
    [p for p in SOURCES + API if p.parts[0] in ("triage", "guidance", "harness", "cubesmith")],
    ids=str,
)
def test_only_the_seam_knows_what_kind_a_target_is(path):
    names = {*RUNTIMES, *OUR_COMPILERS, *DRIVERS} - {kind.language for kind in RUNTIMES.values()}
    kinds = {"Plugin", "Builtin", "Direct", "PrintingTarget", "SelfRunningTarget", "Stack"}
    for node in ast.walk(ast.parse((ROOT / path).read_text())):
        assert not (isinstance(node, ast.Constant) and node.value in names), f"line {node.lineno}"
        assert not (isinstance(node, ast.alias) and node.name in kinds), f"line {node.lineno}"
