"""Has pytest collect a project's corpus. pytest loads this in every project, so its imports wait."""

from collections.abc import Iterator
from contextlib import chdir, contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from cubesmith.harness.corpus.replay import Replayer
    from cubesmith.harness.project.settings import Project

_CORPORA = pytest.StashKey[dict[Path, "_Corpus"]]()


class _Corpus:
    def __init__(self, project: "Project") -> None:
        self.project = project

    @cached_property
    def replayer(self) -> "Replayer | str":
        """Or why there is none."""
        from cubesmith.harness.corpus.replay import replayer_for
        from cubesmith.language.errors import UsageError

        try:
            return replayer_for(self.project)
        except UsageError as error:
            return str(error)

    def close(self) -> None:
        if not isinstance(replayer := vars(self).get("replayer", ""), str):
            replayer.judge.close()


@contextmanager
def _as_pytests_errors() -> Iterator[None]:
    from cubesmith.language.errors import UsageError

    try:
        yield
    except UsageError as error:
        raise pytest.UsageError(str(error)) from None


@cache
def _project_at(folder: Path) -> "Project | None":
    from cubesmith.harness.project.settings import project_at

    with _as_pytests_errors():
        return project_at(folder)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix != ".case" or not (project := _project_at(file_path.parent)):
        return None
    has_entry = file_path.with_name("entry.json").exists()
    if has_entry:
        with _as_pytests_errors():
            project.check_corpus()
    if (has_entry and file_path.name != "kernel.case") or not file_path.resolve().is_relative_to(
        project.corpus.resolve()
    ):
        return None
    corpus = parent.config.stash.setdefault(_CORPORA, {}).setdefault(project.file, _Corpus(project))
    return CaseFile.from_parent(parent, path=file_path, corpus=corpus)


def pytest_unconfigure(config: pytest.Config) -> None:
    for corpus in config.stash.get(_CORPORA, {}).values():
        corpus.close()


class CaseFile(pytest.File):
    def __init__(self, *, corpus: _Corpus, **rest: Any) -> None:
        super().__init__(**rest)
        self.corpus = corpus

    def collect(self) -> Iterator[pytest.Item]:
        yield CaseTest.from_parent(
            self, name=self.path.parent.name if self.path.stem == "kernel" else self.path.stem
        )


class CaseTest(pytest.Item):
    parent: CaseFile

    def runtest(self) -> None:
        from cubesmith.harness.corpus.replay import FAILED, FIXED, KNOWN, SKIPPED
        from cubesmith.language.errors import CaseError, UsageError
        from cubesmith.triage.corpus_entry import ENTRY_FILE, load_entry

        corpus, is_entry = self.parent.corpus, self.path.with_name(ENTRY_FILE).exists()
        with chdir(corpus.project.folder):  # a plug-in's module is imported from there
            if isinstance(replayer := corpus.replayer, str):
                pytest.fail(replayer, pytrace=False)
            try:
                result = (
                    replayer.entry(load_entry(self.path.parent)) if is_entry else replayer.plain(self.path)
                )
            except (CaseError, UsageError) as error:
                raise pytest.fail.Exception(str(error), pytrace=False) from None
        remarks = "\n".join(remark for _, remark in result.remarks if remark)
        if result.status == FAILED:
            pytest.fail(remarks, pytrace=False)
        if result.status == KNOWN:
            pytest.xfail(remarks)
        if result.status == SKIPPED:
            pytest.skip(remarks or "none of the project's targets here takes it")
        if result.status == FIXED:
            self.warn(pytest.PytestWarning(remarks))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
