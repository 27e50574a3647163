from contextlib import closing

import pytest

from cubesmith.compilers.judge import Judge
from cubesmith.compilers.selection import choose_targets


@pytest.fixture(scope="module")
def real():
    with closing(Judge(choose_targets(["cubecl", "cubecl:macro", "cubek", "naga"], True, print))) as judge:
        yield judge
