"""Which of the targets that are asked for work on this machine."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from cubesmith.compilers.catalog import (
    DRIVERS,
    OUR_COMPILERS,
    compiler_names,
    find_compiler,
    given_plugins,
    unknown_compiler,
)
from cubesmith.compilers.core.compiler import Compiler
from cubesmith.compilers.core.names import NAME, TargetName, parse_target
from cubesmith.compilers.core.printing_target import PrintingTarget
from cubesmith.compilers.core.target import SelfRunningTarget, Target
from cubesmith.language.errors import UsageError
from cubesmith.language.features import WIDE, Features
from cubesmith.runtimes.catalog import RUNTIMES, survey
from cubesmith.runtimes.core.installation import Installation
from cubesmith.runtimes.discovery.fetch import Notify

Targets = Mapping[TargetName, Target]


def choose_targets(
    texts: Sequence[str] | None,
    may_fetch: bool,
    notify: Notify,
    plugins: Iterable[str] = (),
    *,
    counting: bool = False,
) -> dict[TargetName, Target]:
    """A named target must work. A compiler's name alone means that compiler on every runtime that does.

    With no names, that goes for each of `plugins`, the values of `--plugin`; or else for our own compilers.
    With `counting`, a driver is built so that it tells which branches of its compiler a case reaches.
    """
    given = given_plugins(plugins)
    texts = [text.strip() for text in (list(given or OUR_COMPILERS) if texts is None else texts)]
    whole = [text for text in texts if text not in RUNTIMES and text in compiler_names(given)]
    check_names(texts, compiler_names(given))
    named = [parse_target(text) for text in texts if text not in whole]
    for name in named:  # before a driver is built, which takes minutes
        if name.compiler in DRIVERS and not (
            name.language or name.runtime in DRIVERS[name.compiler].runtimes
        ):
            own = ", ".join(DRIVERS[name.compiler].runtimes) or "none"
            raise UsageError(
                f"unknown runtime {name.runtime!r}; the runtimes are {', '.join(RUNTIMES)} for a compiler "
                f"that prints WGSL or CUDA, and {name.compiler}'s own: {own}"
            )
    compilers = {
        name: find_compiler(name, given, notify, may_fetch=may_fetch, counting=counting)
        for name in dict.fromkeys([*whole, *(target.compiler for target in named)])
    }
    for name in named:
        _check_pairing(name, compilers[name.compiler])
    wanted = [*named, *(name for compiler in whole for name in _usual_targets(compilers[compiler]))]
    runtimes = [name.runtime for name in wanted if name.language]
    is_foreign = any(name.language and name.compiler not in OUR_COMPILERS for name in wanted)
    found = survey(runtimes, may_fetch, notify, is_for_foreign_source=is_foreign)
    chosen: dict[TargetName, Target] = {}
    for runtime, result in found.items():
        alike = sorted({name for name in wanted if name.runtime == runtime}, key=lambda name: name.compiler)
        if isinstance(result, Installation):
            chosen |= {name: PrintingTarget.of(compilers[name.compiler], runtime, result) for name in alike}
        elif needed := [name for name in alike if name in named]:
            for working in (other for other in found.values() if isinstance(other, Installation)):
                working.release()
            raise UsageError(f"{needed[0]} cannot run here: {result}")
        else:
            notify(f"Leaving out {' and '.join(map(str, alike))}: {result}")
    chosen = without_repeats(chosen, named)
    for name in dict.fromkeys(name for name in wanted if not name.language):
        if reason := compilers[name.compiler].own_runtimes[name.runtime].unavailable:
            notify(f"Leaving out {name}: {reason}")
        else:
            chosen[name] = _self_running(name, compilers[name.compiler])
    if not chosen:
        raise UsageError("no target can run here; `cubesmith doctor` says what each one needs")
    return chosen


def check_names(texts: Sequence[str], compilers: Sequence[str]) -> None:
    """As far as that can be done with no compiler started."""
    for text in (text for text in texts if text not in compilers):
        if NAME.fullmatch(text) and text not in RUNTIMES:
            raise UsageError(
                f"unknown runtime or compiler {text!r}; the runtimes are {', '.join(RUNTIMES)}, "
                f"and the compilers {', '.join(compilers)}. --plugin names your own"
            )
        if (name := parse_target(text).compiler) not in compilers:
            raise unknown_compiler(name, compilers)


def without_repeats(targets: Targets, named: Collection[TargetName]) -> dict[TargetName, Target]:
    """Unless it is named, a runtime is left out beside one that does all its work too."""
    kept = {
        name: target
        for name, target in targets.items()
        if name in named
        or not name.language
        or replace(name, runtime=RUNTIMES[name.family].part_of) not in targets
    }
    for name, target in targets.items():
        if all(other.runtime != name.runtime for other in kept):
            target.release()
    return kept


def _check_pairing(name: TargetName, compiler: Compiler) -> None:
    if not name.language and name.runtime not in compiler.own_runtimes:
        runtimes = [kind.name for kind in RUNTIMES.values() if kind.language in compiler.languages]
        known = ", ".join([*runtimes, *compiler.own_runtimes])
        raise UsageError(f"unknown runtime {name.runtime!r}; the runtimes of {compiler.name} are {known}")
    if not name.language and (reason := compiler.own_runtimes[name.runtime].unavailable):
        raise UsageError(f"{name} cannot run here: {reason}")
    if name.family in compiler.unfit_runtimes:
        raise UsageError(f"{name} cannot run: {compiler.unfit_runtimes[name.family]}")
    if name.language and name.language not in compiler.languages:
        own = f"; its own runtimes are {', '.join(compiler.own_runtimes)}" * bool(compiler.own_runtimes)
        raise UsageError(f"{name} cannot run: {compiler.name} does not print {name.language}{own}")


def _usual_targets(compiler: Compiler) -> list[TargetName]:
    ours = [
        kind.name for kind in RUNTIMES.values() if kind.language in compiler.languages and kind.is_default()
    ]
    runtimes = (*ours, *(name for name, own in compiler.own_runtimes.items() if own.is_usual))
    return [
        TargetName(compiler.name, runtime) for runtime in runtimes if runtime not in compiler.unfit_runtimes
    ]


def _self_running(name: TargetName, compiler: Compiler) -> Target:
    runtime = compiler.own_runtimes[name.runtime]
    kind: Callable[..., Target] = SelfRunningTarget
    if host := compiler.hosts.get(name.runtime):
        kind = partial(PrintingTarget, installation=host.installation, script=host.script)
    return kind(
        name=name,
        compiler=compiler,
        # A pass with no device must never stand for a run on one.
        runtime_versions=runtime.versions if runtime.executes else runtime.versions | {"device": "none"},
        plane_size=runtime.plane_size,
        executes=runtime.executes,
    )


def with_related(texts: Collection[str]) -> list[str]:
    """These targets, and their compilers on every other runtime. Our own two compilers go together."""
    compilers = {text.partition(":")[0] for text in texts}
    return [*(OUR_COMPILERS if compilers <= OUR_COMPILERS.keys() else sorted(compilers)), *texts]


def absent_in(targets: Targets) -> Features:
    """The features that a case must do without, if every one of these targets is to take it.

    What only a back end or a runtime lacks is left out if no target has it, since another would go untested.
    """
    by_back_end = [target.lacks | target.missing_types for target in targets.values()]
    in_all = frozenset.intersection(*by_back_end) if by_back_end else frozenset()
    ours = WIDE if in_all and any(name.compiler in OUR_COMPILERS for name in targets) else ()
    return in_all.union(ours, *(target.compiler.absent for target in targets.values()))


def plugin_options(targets: Iterable[Target]) -> list[str]:
    """The values of `--plugin` with which another command finds these targets."""
    return list(dict.fromkeys(filter(None, (target.compiler.option for target in targets))))
