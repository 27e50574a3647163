import pytest

from cubesmith.generators.core.focus import WORDS, name_with, profile_for
from cubesmith.generators.programs import generated
from cubesmith.harness.campaign.aim import aim_of
from cubesmith.language.errors import UsageError
from cubesmith.language.features import undeclared
from projects import MAX, RIGHT, Project
from support import summary_in


def test_every_word_has_programs_to_draw_from():
    assert all(profile_for(name_with("default", [word])).mix for word in WORDS)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "features"),
    [
        ("max i64", "operation:max type:i64"),
        ("atan2", "operation:atan2"),
        ("bf16", "type:bf16"),
        ("plane_xor", "operation:plane_xor"),
        ("matrix_subtract", "operation:matrix_subtract"),
        ("switch", "statement:switch"),
        ("in-place", "launch:in-place"),
    ],
)
def test_most_programs_execute_what_is_in_focus(words, features):
    programs = (generated(1, name_with("default", words.split()), number)[0] for number in range(8))
    assert sum(set(features.split()) <= valid.expectation.features for valid in programs) >= 6


@pytest.mark.parametrize(
    ("name", "absent", "words"),
    [
        ("default+maximum", frozenset(), "is no operation"),
        ("default+i64", undeclared([]), "lacks i64"),
        ("default+plane_sum+tensors", frozenset(), "no kernel can have"),
    ],
)
def test_a_focus_that_cannot_be_had_is_refused(name, absent, words):
    with pytest.raises(ValueError, match=words):
        profile_for(name, absent)


def test_words_and_cases_are_told_apart(tmp_path):
    (path := tmp_path / "a,b.case").write_text(MAX)
    aim = aim_of("default", ["max, i64", str(path), "negate-as-not"], None)
    assert (aim.profile, len(aim.neighbours)) == ("default+i64+max", 2)
    with pytest.raises(UsageError, match="there is no"):
        aim_of("default", ["some/folder"], None)


@pytest.mark.slow
def test_the_neighbours_of_a_case_are_the_same_with_any_jobs(tmp_path):
    project = Project(tmp_path)
    project.commit("Right", RIGHT)
    for jobs in (1, 2):
        project.cubesmith(
            "fuzz", "--focus", "max.case", "--seed", 1, "--programs", 12, "--jobs", jobs, "--out", jobs
        )
    one, two = (summary_in(project.folder / name)["features"] for name in "12")
    assert (one == two, one["operation:max"] >= 6) == (True, True)
