"""What is known of a bug: where it strikes, on which values, and what comes out."""

import re
from dataclasses import dataclass
from functools import cache

import msgspec


class Site(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    at: str  # a selector
    when: str = ""  # a condition on the operands
    gives: str = ""  # the wrong value
    respell: str = ""  # a named respelling, or the right value in other words. The default follows `at`
    compiler: str = ""  # through this compiler only, and there in place of the sites with the same `at`


class Avoided(Site, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A site that a campaign steers around."""

    beside: tuple[str, ...] = ()  # selectors, all of which a case must have as well
    redraw: bool = False  # no respelling gets past the bug, so another program is drawn


class Rule(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    sites: tuple[Site, ...] = ()  # a case must meet one of them
    shape: tuple[str, ...] = ()  # selectors, all of which a case must have
    unless: tuple[str, ...] = ()  # a reduced case that passes with one of these respelled has another bug
    needs_context: bool = False  # an operation that goes wrong all by itself is another bug
    only_at_sites: bool = True  # or else the message is enough, and the sites are only a way past the bug
    flaky: bool = False  # its failures may not repeat, so no experiment can test one
    avoid: bool | tuple[Avoided, ...] = False  # what a campaign steers around: the sites, or these others

    @property
    def avoided(self) -> tuple[Avoided, ...]:
        if isinstance(self.avoid, tuple):
            return self.avoid
        return tuple(Avoided(*msgspec.structs.astuple(site)) for site in self.sites * self.avoid)

    def through(self, compiler: str) -> "Rule":
        replaced = {site.at for site in self.sites if site.compiler == compiler}
        wanted = (site for site in self.sites if site.compiler == (compiler if site.at in replaced else ""))
        return msgspec.structs.replace(self, sites=tuple(wanted))


@dataclass(frozen=True, slots=True)
class Selector:
    """Written `read shared|output or barrier`: a space means and, and binds between `|` and `or`."""

    alternatives: tuple[tuple[frozenset[str], ...], ...]
    least: int  # a number in front: with fewer nodes, it selects none

    @staticmethod
    @cache
    def parse(text: str) -> "Selector":
        count = re.match(r"\s*([0-9]{1,6})\s", text)
        parts = (part.split() for part in re.split(r"(?<!\S)or(?!\S)", text[count.end() if count else 0 :]))
        alternatives = tuple(tuple(frozenset(word.split("|")) for word in part) for part in parts)
        return Selector(alternatives, int(count[1]) if count else 1)

    @property
    def tags(self) -> frozenset[str]:
        return frozenset().union(*(group for alternative in self.alternatives for group in alternative))

    def matches(self, tags: set[str]) -> bool:
        return not all(any(map(tags.isdisjoint, groups)) for groups in self.alternatives)
