"""The folder of kept cases, and the guide that draws on it."""

from collections import Counter

import pytest

from cubesmith.guidance.guide import Guidance, Guide, Result
from cubesmith.guidance.kept import KeptCases
from cubesmith.guidance.recipes import FRESH, KEPT, MUTANT
from cubesmith.language.errors import UsageError
from support import ANY_TARGET


def texts_in(folder):
    return sorted(path.read_text() for path in folder.iterdir())


def test_the_bound_takes_the_useless_then_the_oldest_and_never_a_users_file(tmp_path):
    (tmp_path / "mine.case").write_text("mine")
    kept = KeptCases(tmp_path, most=3)
    for text in "abc":
        kept.add(text)
    kept.cases[2].is_useful = False
    kept.add("d")
    assert texts_in(tmp_path) == ["a", "c", "d", "mine"]
    kept.add("e")
    assert texts_in(tmp_path) == ["c", "d", "e", "mine"]


def test_a_file_is_no_folder_of_cases(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="is a file"):
        KeptCases(tmp_path / "file")


def guide_in(folder):
    return Guide(Guidance(folder, shares={FRESH: 1, MUTANT: 1}), {ANY_TARGET.name: ANY_TARGET}, 1, print)


def test_each_earlier_case_runs_once_and_only_a_useful_one_becomes_a_parent(tmp_path):
    for text in ("useful", "useless"):
        KeptCases(tmp_path).add(text)
    recipes = (guide := guide_in(tmp_path)).recipes(range(60))
    assert sorted((own.technique, own.parent) for own in recipes.values()) == [
        (KEPT, "useful"),
        (KEPT, "useless"),
    ]
    for program, recipe in recipes.items():
        guide.take(program, Result(KEPT, "useful" * (recipe.parent == "useful")))
    assert {(own.technique, own.parent) for own in guide.recipes(range(600)).values()} == {(MUTANT, "useful")}


@pytest.mark.parametrize("lucky", [FRESH, MUTANT])
def test_the_technique_that_reaches_new_code_gets_most_programs(tmp_path, lucky):
    guide = guide_in(tmp_path)
    for program in range(300):
        technique = (FRESH, MUTANT)[program % 2]
        guide.take(program, Result(technique, "a case" * (technique == lucky)))
    recipes = guide.recipes(range(300))
    counts = Counter(recipes[at].technique if at in recipes else FRESH for at in range(300))
    assert counts[lucky] > 240


def test_a_users_case_runs_first_and_is_named_if_it_cannot(tmp_path, capsys):
    (tmp_path / "mine.case").write_text("mine")
    (tmp_path / "wide.case").write_text("format = 1", encoding="utf-16")
    for number in range(30):
        KeptCases(tmp_path).add(str(number))
    guide = guide_in(tmp_path)
    ((program, recipe),) = guide.recipes(range(2)).items()
    assert (recipe.parent, guide.not_run) == ("mine", 31)
    guide.take(program, Result(FRESH, "what was drawn instead", "it is nonsense"))
    told = capsys.readouterr().out
    assert ("UTF-8" in told, "mine.case: it is nonsense" in told) == (True, True)
    assert [own.text() for own in guide.kept.cases if own.is_useful] == ["what was drawn instead"]


def test_a_kept_case_that_begins_to_fail_is_the_last_to_go(tmp_path):
    for text in "abc":
        KeptCases(tmp_path).add(text)
    guide = guide_in(tmp_path)
    guide.kept.most = 3
    for program, recipe in guide.recipes(range(60)).items():
        guide.take(program, Result(KEPT, is_unexplained=recipe.parent == "a"))
    for text in "de":
        guide.kept.add(text)
    assert texts_in(tmp_path) == ["a", "d", "e"]
