"""Which commit or release made a case fail, or made it pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from cubesmith.harness.history.commits import Repository
from cubesmith.harness.history.probe import Seen, Setting
from cubesmith.harness.history.search import Change, change_in
from cubesmith.language.errors import UsageError
from cubesmith.runtimes.core.artifact import Failure
from cubesmith.runtimes.discovery.fetch import Notify


@dataclass(slots=True)
class Bisection:
    setting_at: Callable[[str], Setting]  # raises UsageError
    title: Callable[[str], str]
    run: Callable[[Setting], Seen]  # likewise
    notify: Notify
    kind: str = ""  # of the failure, if that is known beforehand
    doubt: Callable[[Seen], str | None] = lambda _: None  # why what was just seen tells nothing
    failure: Seen | None = None  # the first of that kind, which the others must be like
    seen: dict[str, Seen] = field(default_factory=dict)
    why_not: dict[str, str] = field(default_factory=dict)  # for each revision that was skipped
    _results: dict[str, bool | None] = field(default_factory=dict)

    def fails_at(self, revision: str) -> bool | None:
        if revision not in self._results:
            self._results[revision], words = self._tested(revision)
            self.notify(f"{self.title(revision)}: {words}")
        return self._results[revision]

    def _tested(self, revision: str) -> tuple[bool | None, str]:
        try:
            seen = self.run(self.setting_at(revision))
            if doubt := self.doubt(seen):
                raise UsageError(doubt)
            self.seen[revision] = seen
        except UsageError as error:
            self.why_not[revision] = str(error)
            return None, f"skipped, since {str(error).splitlines()[0]}"
        if not isinstance(verdict := seen.verdict, Failure):
            # A feature may have had its bug from the first.
            return False, f"does not take the case: {verdict}" if verdict else "passes"
        if self.failure is None and verdict.kind == (self.kind or verdict.kind):
            self.failure = seen
        if self.failure and seen.is_like(self.failure):
            return True, "fails"
        self.why_not[revision] = f"it fails in another way: {verdict.kind}: {verdict.message}"
        return None, f"skipped, since {self.why_not[revision].splitlines()[0]}"

    def at_end(self, revision: str) -> bool:
        if (fails := self.fails_at(revision)) is None:
            raise UsageError(
                f"{self.title(revision)} cannot be tested, so give another: {self.why_not[revision]}"
            )
        return fails

    def change(self, row: Sequence[str], *, has_first: bool) -> Change | None:
        """With `has_first`, the user has named the oldest."""
        state = self.at_end(row[-1])
        if has_first and self.at_end(row[0]) == state:
            return None
        return change_in(row, self.fails_at, knows_first=has_first)

    def within_merges(self, change: Change, repository: Repository) -> Change:
        """A merge is to blame itself only if the branch that it brought in is not."""
        state = self.fails_at(change.after)
        while not change.between and len(parents := repository.parents(change.after)) > 1:
            branch = next((own for own in parents[1:] if self.fails_at(own) == state), None)
            row = repository.line(branch, parents[0]) if branch else []
            if len(row) < 2 or self.fails_at(row[0]) in (state, None):
                break
            change = change_in(row, self.fails_at, knows_first=True) or change
        return change
