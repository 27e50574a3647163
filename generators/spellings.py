"""Draws a case's spellings: none, a few or many."""

from collections.abc import Sequence

from cubesmith.generators.core.choices import Choices, SeededChoices
from cubesmith.language.spellings import DIRECT_SPELLINGS, EVERYWHERE, EXTENSION_SPELLINGS, Spellings
from cubesmith.language.violations import CUDA_VIOLATIONS, VIOLATIONS

_SHARES = (0.0, 0.1, 0.1, 0.2, 0.2, 0.2, 0.35, 0.35, 0.6)
_CASES_WITH_EXTENSIONS = 0.15  # each is printed again for a toolchain that lacks one
# One program in so many breaks a rule, and its results go unchecked. With primes, every shard gets its share.
_INVALID_EVERY = ((VIOLATIONS, 13), (CUDA_VIOLATIONS, 23))


def draw_spellings(choices: Choices, names: Sequence[str] = DIRECT_SPELLINGS) -> Spellings:
    if not (share := choices.pick(_SHARES)):
        return {}
    bulk = choices.bulk()
    extension_share = 0.5 * bulk.chance(_CASES_WITH_EXTENSIONS)
    return {
        name: EVERYWHERE if bulk.chance(0.4) else bulk.between(1, 99)
        for name in names
        if bulk.chance(extension_share if name in EXTENSION_SPELLINGS else share)
    }


def violations_for(seed: int, program: int) -> Spellings:
    """The rules take turns. Drawn at random, the last of them would come up five times later."""
    due = [(names, program // every) for names, every in _INVALID_EVERY if program % every == every - 1]
    rules = (SeededChoices(f"{seed}/rules").shuffled(names)[turn % len(names)] for names, turn in due)
    return {rule: SeededChoices(f"{seed}/{program}/rule").between(1, 99) for rule in rules}
