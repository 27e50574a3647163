"""What the yardstick lets guidance know."""

from cubesmith.compilers.core.names import parse_target
from cubesmith.harness.measuring.search import strangers_to
from cubesmith.triage.corpus import all_entries


def test_no_form_of_a_bug_that_is_sought_has_neighbours():
    target, versions = parse_target("cubecl:cuda-host"), {"cubecl": "0.11.4", "gcc": "12.2.0"}
    entries = {entry.name: entry for entry in all_entries(None)}
    form = entries["cubecl-spirv-unused-scalar"]
    assert entries[form.bug].affects(target, versions)
    assert not form.affects(target, versions)

    strangers = {entry.name for entry in strangers_to({target: versions}, list(entries.values()))}
    assert strangers.isdisjoint([form.name, form.bug])
    assert "cubecl-spirv-cast-loses-sign" in strangers
