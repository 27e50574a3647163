"""What identifies a failure before it is reduced, and which stage it points at."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from harness.artifact import Failure
from harness.build import Build
from harness.judge import Verdicts
from harness.targets import Target

BACK_END = "back end"  # an emitter or a toolchain: the IR that reached the emitter was right
MISCOMPILED = "miscompiled"  # wrong IR may show as a wrong result, a crash or a timeout

_DIAGNOSTIC = re.compile(r"(?:\(\d+\)|:\d+:\d+): (?:catastrophic |fatal )?error[^:]*: ([^;\n]*)")
_EXCERPT = re.compile(r"[│┌╭╰]|^\s*(=|\^|\d+ \|)")
_OUR_NAMES = re.compile(r"module_\d+::|\b(l_(mut_)?\d+_\d+|((in|out)put|shared|fold)_\d+)\b")
_TYPES = re.compile(
    r"\b(Line|Array|vec\d|array)<.*>"
    r"|\b((unsigned )?long long|unsigned( int)?|int|float|double|__half|bool|[iuf](16|32|64))\b"
)


@dataclass(frozen=True, slots=True)
class Symptom:
    kind: str
    stage: str
    detail: str = ""  # the message, without what varies from case to case
    target: Target | None = None  # only for the back end, since earlier stages serve every target

    @property
    def names_its_cause(self) -> bool:
        """A refusal or a verifier's complaint says what is wrong. A wrong value or a signal does not."""
        return self.kind in ("rejected", "accepted-invalid", "race") or (
            self.kind == "crash" and self.stage != BACK_END
        )


def gist(message: str) -> str:
    if diagnostic := _DIAGNOSTIC.search(message):
        text = diagnostic[1]
    else:
        lines = [line.strip() for line in message.splitlines() if line.strip() and not _EXCERPT.search(line)]
        text = " ".join(lines[:8])
    return re.sub(
        r"\b(0x[0-9a-f]+|\d+)\b", "N", _TYPES.sub("TYPE", _OUR_NAMES.sub(lambda m: "NAME" * bool(m[1]), text))
    )


def symptom_of(audit: Build, target: Target, failure: Failure) -> Symptom:
    if failure.stage and failure.kind == "wrong-result":
        return Symptom(MISCOMPILED, failure.stage)
    if failure.stage:
        # What follows the colon of a misjudged launch quotes the case.
        first_line = failure.message.splitlines()[0]
        return Symptom(
            failure.kind,
            failure.stage,
            gist(first_line if failure.kind == "crash" else first_line.partition(":")[0]),
        )
    if failure.kind != "rejected" and target.executes and audit.wrong_stage:
        return Symptom(MISCOMPILED, audit.wrong_stage)
    detail = gist(failure.message) if failure.kind in ("rejected", "crash") else ""
    return Symptom(failure.kind, BACK_END, detail, target)


def blamed_stage(symptom: Symptom, symptoms: Mapping[Target, Symptom], verdicts: Verdicts) -> str:
    """Names the stage. For the back end, that comes from comparing what the targets made of one case."""
    if symptom.stage != BACK_END or symptom.target is None:
        return symptom.stage
    language = symptom.target.language
    alike = [
        target for target, other in symptoms.items() if (other.stage, other.kind) == (BACK_END, symptom.kind)
    ]
    # An unoptimized build by the host's C++ compiler is as near to a reference for CUDA as there is.
    reference_fails = any(target.runtime == "cuda-host" for target in alike)
    if len({target.language for target in alike}) > 1:
        # One vendor's CUDA and Vulkan compilers share code, and so can share a bug.
        if reference_fails:
            return "emitters"
        return (
            "toolchain"
            if any(v is None and t.executes for t, v in verdicts.items())
            else "emitters or toolchain"
        )
    witnesses = [
        target
        for target, verdict in verdicts.items()
        if verdict is None and target.language == language and (target.executes or symptom.kind == "rejected")
    ]
    if reference_fails and not witnesses:
        return f"{language} emitter"
    return "toolchain" if witnesses else f"{language} emitter or toolchain"
