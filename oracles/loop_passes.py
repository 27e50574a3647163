"""How many passes each loop makes: for a compiler that must be told, and for the rules of known bugs."""

from collections import Counter

import numpy as np

from cubesmith.language import syntax as s
from cubesmith.language.case import Case, Launch
from cubesmith.oracles.arithmetic.masks import Mask, some
from cubesmith.oracles.expectation import PLANE_SIZES
from cubesmith.oracles.interpreter.interpreter import Interpreter, LoopExits


class PassCounter(Interpreter):
    """The counts are by the identity of a loop."""

    def __init__(self, case: Case, launch: Launch, plane_size: int) -> None:
        super().__init__(case.helpers, case.kernel.parameters, launch, plane_size)
        self.most = Counter[int]()  # in one execution of the loop
        self.total = Counter[int]()
        self._passes: list[int] = []  # of each loop that is running

    def _enter_loop(self) -> LoopExits:
        self._passes.append(0)
        return super()._enter_loop()

    def _run_pass(self, staying: Mask, body: s.Block) -> None:
        self._passes[-1] += bool(some(self.active & staying))
        super()._run_pass(staying, body)

    def _leave_loop(self, outer: LoopExits) -> None:
        loop, passes = id(self.timeline.statement), self._passes.pop()
        self.most[loop] = max(self.most[loop], passes)
        self.total[loop] += passes
        super()._leave_loop(outer)


def most_passes(case: Case) -> Counter[int]:
    """In the first launch of a valid case."""
    counter = PassCounter(case, case.launches[0], PLANE_SIZES[0])
    with np.errstate(all="ignore"):
        counter.run_block(case.kernel.body)
    return counter.most
