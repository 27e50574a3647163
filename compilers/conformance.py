"""Checks that a plug-in keeps to the protocol, so that what a campaign then finds is its compiler's doing."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.judge import Judge, Verdicts, failures
from cubesmith.compilers.plugins.compiler import Plugin, PluginBuild
from cubesmith.compilers.plugins.probes import float_probes, probes
from cubesmith.compilers.plugins.requests import case_json
from cubesmith.generators.programs import generated
from cubesmith.language.errors import UsageError
from cubesmith.language.text.reader import read_case
from cubesmith.oracles.arithmetic.accuracy import ACCURACIES
from cubesmith.oracles.valid_case import ValidCase, validated
from cubesmith.runtimes.core.artifact import Failure, Unsupported
from cubesmith.runtimes.core.installation import described

OK, NOTE, FAILED = "ok", "note", "FAILED"
ONE_PLUGIN = "name one plug-in and no other compiler, with --plugin NAME=WHAT or --targets NAME"
_LEAST_TAKEN = 0.8  # of the cases within its features
_SEED = 1


@dataclass(frozen=True, slots=True)
class Check:
    status: str
    title: str
    details: Sequence[str] = ()


def _check(title: str, problems: Sequence[str]) -> Check:
    return Check(FAILED if problems else OK, title, problems)


class Conformance:
    """The judge's targets all use the one plug-in. An answer that cannot be read raises ProtocolError."""

    def __init__(self, judge: Judge, command: Callable[[Sequence[str]], str]) -> None:
        """`command` spells cubesmith's arguments for the user's shell."""
        compilers = list({name.compiler: target.compiler for name, target in judge.targets.items()}.values())
        if len(compilers) != 1 or not isinstance(compilers[0], Plugin):
            raise UsageError(ONE_PLUGIN)
        self.judge, self.command = judge, command
        self.plugin = compilers[0]

    def checks(self, programs: int) -> Iterator[Check]:
        plugin = self.plugin
        offered = [*plugin.languages, *plugin.own_runtimes]
        yield Check(OK, f"describes itself: {described(plugin.versions)}, {' and '.join(offered)}")
        # Any source can be run somewhere, so only a runtime of its own is checked by compiling alone.
        checked = {name.language for name, target in self.judge.targets.items() if target.executes}
        for name in sorted(set(offered) - checked - {name.runtime for name in self.judge.targets}):
            yield Check(NOTE, f"no target ran its {name}, so that is not checked")
        written = {text: title for title, text in probes()}
        every = {text: validated(read_case(text)) for text in written}
        valid_cases = {
            text: valid for text, valid in every.items() if not plugin.lacks(valid, valid.plane_size)
        }
        verdicts = self._judged(list(valid_cases.values()))
        outcomes = list(zip(valid_cases, verdicts, strict=True))
        for text, row in outcomes:
            if failed := [f"{target}: {v.kind}: {v.message}" for target, v in failures(row).items()]:
                yield Check(FAILED, written[text], [*failed, text.partition("\n\n")[2]])
        if declined := [written[text] for text, row in outcomes if self._declined(row)]:
            yield Check(FAILED, "answers `unsupported` to plain cases", [", ".join(declined)])
        executes = any(target.executes for target in self.judge.targets.values())
        if passed := sum(not (failures(row) or self._declined(row)) for row in verdicts):
            yield Check(
                OK,
                f"binds and launches {passed} plain cases rightly"
                if executes
                else f"compiles {passed} plain cases",
            )
        yield from self._float_rules()
        yield self._later_requests(next(iter(valid_cases.values())))
        yield from self._generated(programs)

    def _judged(self, valid_cases: Sequence[ValidCase]) -> list[Verdicts]:
        return self.judge.judge([Trial(valid) for valid in valid_cases])

    def _declined(self, verdicts: Verdicts) -> set[str]:
        """The plug-in's own reasons. A runtime may have others."""
        reasons = (verdict.reason for verdict in verdicts.values() if isinstance(verdict, Unsupported))
        return {reason for reason in reasons if reason.startswith(f"{self.plugin.name} says")}

    def _float_rules(self) -> Iterator[Check]:
        """Of each target for which it declares rules that are stricter than the portable ones."""
        for name, target in self.judge.targets.items():
            rules = ACCURACIES.get(self.plugin.float_rules.get(name.language or name.runtime, ""))
            if not (target.executes and rules and rules.ulps):
                continue
            written = [probe for row in rules.ulps.items() for probe in float_probes(*row)]
            verdicts = self.judge.judge([Trial(validated(read_case(text))) for _, text in written], [name])
            problems = [
                f"{title}: {failure.message}"
                for (title, _), row in zip(written, verdicts, strict=True)
                for failure in failures(row).values()
            ]
            yield _check(f"keeps to the float rules `{rules.name}` on {name}", problems)

    def _later_requests(self, valid: ValidCase) -> Check:
        name = next(iter(self.judge.targets))
        build, asked = self.judge.build(Trial(valid), name), name.language or name.runtime
        assert isinstance(build, PluginBuild)
        case, extra = case_json(valid.case, build.plane_size), {"from_a_later_release": 1}
        longer = case | extra | {"launches": [launch | extra for launch in case["launches"]]}
        answers = build.ask(asked), build.ask(asked, case=longer, attachments=True, **extra)
        before, after = (
            answer["status"] if isinstance(answer, dict) else _outcome(answer) for answer in answers
        )
        problems = [f"with an unknown field, the outcome is `{after}` and not `{before}`"] * (before != after)
        return _check("ignores fields that a later cubesmith may add", problems)

    def _generated(self, programs: int) -> Iterator[Check]:
        valid_cases = [generated(_SEED, "default", n, absent=self.plugin.absent)[0] for n in range(programs)]
        verdicts = self._judged(valid_cases)
        reasons = Counter(reason for row in verdicts for reason in self._declined(row))
        taken = sum(not self._declined(row) for row in verdicts)
        yield Check(
            OK if taken >= _LEAST_TAKEN * programs else FAILED,
            f"takes {taken} of {programs} random cases within the features that it declares",
            [f"{count} times, {reason}" for reason, count in reasons.most_common()],
        )
        self.judge.close()
        again = self._judged(valid_cases[::-1])[::-1]
        changed = [
            f"program {number} on {target}: {_outcome(verdict)}, and then {_outcome(second[target])}"
            for number, (first, second) in enumerate(zip(verdicts, again, strict=True))
            for target, verdict in first.items()
            if _outcome(verdict) != _outcome(second[target])
        ]
        yield _check("gives the same outcomes in a new process, in another order", changed)
        if failing := sum(bool(failures(row)) for row in verdicts):
            words = ["fuzz", "--seed", str(_SEED), "--programs", str(programs)]
            words += ["--targets", ",".join(map(str, self.judge.targets))]
            words += ["--plugin", self.plugin.option] * bool(self.plugin.option)
            yield Check(NOTE, f"{failing} of them fail. This command reduces those:", [self.command(words)])


def _outcome(verdict: Failure | Unsupported | None) -> str:
    return verdict.kind if isinstance(verdict, Failure) else "unsupported" if verdict else "passed"
