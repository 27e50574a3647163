"""The manual is true: its cases, its tutorial, its links and its list of bugs."""

import os
import re
import shlex
import subprocess

import pytest
from markdown_it import MarkdownIt

from benchmarks import bug_list
from benchmarks.listed_bugs import Standing, distinct, listed_bugs, standing_as
from cubesmith.language.text.reader import read_case
from cubesmith.oracles.valid_case import validated
from support import COMMAND, ENVIRONMENT, ROOT

PAGES = {
    str(page.relative_to(ROOT)): page for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
}


def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def blocks_in(page, language):
    return [token.content for token in tokens_of(page) if token.type == "fence" and token.info == language]


EXAMPLES = {
    f"{name}-{number}": text
    for name, page in PAGES.items()
    for number, text in enumerate(blocks_in(page, "python"))
    if text.startswith("format = ")
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_has_outputs(name):
    assert all(
        isinstance(launch, dict) for launch in validated(read_case(EXAMPLES[name])).expectation.launches
    )


def anchors_of(page):
    """As GitHub makes them from the headings."""
    tokens = tokens_of(page)
    titles = (tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def relative_links_in(page):
    inline = (child for token in tokens_of(page) for child in token.children or ())
    links = (child.attrs.get("href") or child.attrs.get("src") for child in inline)
    return [link for link in links if link and not re.match(r"[a-z]+:", link)]


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


@pytest.mark.parametrize("name", PAGES)
def test_the_links_of_a_page_resolve(name):
    assert [link for link in relative_links_in(PAGES[name]) if not resolves(PAGES[name], link)] == []


def test_the_readme_links_to_every_page():
    linked = {link.partition("#")[0] for link in relative_links_in(PAGES["README.md"])}
    assert {name for name in PAGES if name.startswith("docs/")} <= linked


def steps_of(page):
    """Each command of the `console` blocks, with the lines of output that are shown for it."""
    for step in re.split(r"^\$ ", "".join(blocks_in(page, "console")), flags=re.MULTILINE)[1:]:
        command, *shown = step.replace("\\\n", "").splitlines()
        yield command, shown


def verdicts_in(lines):
    """Without what differs from run to run: indented details, types, commits, counts above 1."""
    kept = (line for line in lines if line not in ("", "...") and not line.startswith(" "))
    return [
        re.sub(r"\b([2-9]|\d\d+|[\da-f]{7})\b", "N", re.sub(r"\[[iuf]32\]", "[T]", line)) for line in kept
    ]


@pytest.mark.slow
def test_the_tutorial_works_as_it_is_written(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (folder := tmp_path / "tutorial").mkdir()
    (program := tmp_path / "cubesmith").write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    program.chmod(0o755)
    environment = ENVIRONMENT | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    environment.pop("CUBESMITH_CORPUS", None)

    steps, status = list(steps_of(PAGES["docs/tutorial.md"])), 0
    assert steps
    for command, shown in steps:
        assert status == 0 or command == "echo $?", f"the tutorial hides a failure before `{command}`"
        script = f"(exit {status}); {command}"
        done = subprocess.run(
            ["sh", "-c", script], cwd=folder, env=environment, capture_output=True, text=True
        )
        printed = iter(verdicts_in(done.stdout.splitlines()))
        in_order = all(line in printed for line in verdicts_in(shown))
        assert in_order, f"$ {command}\n{done.stdout}{done.stderr}"
        status = done.returncode


def test_the_bug_list_is_current():
    assert bug_list.PAGE.read_text(encoding="utf-8") == bug_list.page(), "run python -m benchmarks.bug_list"


def test_an_entry_that_is_not_counted_names_one_that_is():
    bugs = listed_bugs()
    counted = {bug.entry.name for bug in distinct(bugs)}
    assert {bug.entry.counted_under for bug in bugs} - {""} <= counted


def test_an_entry_that_is_no_bug_says_why():
    assert [bug.entry.name for bug in listed_bugs() if bug.remarks.not_a_bug and not bug.remarks.notes] == []


def test_the_readme_has_the_counts_of_the_corpus():
    bugs = distinct(listed_bugs())
    readme = " ".join(PAGES["README.md"].read_text(encoding="utf-8").split())
    assert f"[{len(bugs)} bugs]" in readme
    assert f" {len(standing_as(bugs, Standing.NEW))} are in a current release" in readme
    assert f" {sum(bug.is_wrong_result for bug in bugs)} give wrong results" in readme
