"""Tests in Python: one that needs only the toolchain, and one that runs the case through cubesmith."""

import json

from cubesmith.compilers.exporting.request import Exported, Request
from cubesmith.language.errors import UsageError
from cubesmith.language.text.writer import write_case
from cubesmith.runtimes.reproducers.quoting import python_block

_MAIN = 'if __name__ == "__main__":\n'


def standalone_test(request: Request) -> Exported:
    """The reproducer, which runs its kernel in a process of its own."""
    reproducer = request.target.reproducer(request.trial, request.failure, request.workers)
    script = reproducer and reproducer.script
    if not script or len(script.files) > 1 or not script.run[-1].endswith(".py"):
        raise UsageError(f"{request.target.name} has no reproducer in one Python file, so use --to pytest")
    (text,) = script.files.values()
    head = (
        text.rpartition(_MAIN)[0]
        .replace("def test():", "def run():")
        .replace("import sys\n", "import sys\nimport unittest\n", 1)
    )
    test = f"""class Test{request.name.title().replace("_", "")}(unittest.TestCase):
    def test_{request.name}(self):
        # {request.comment}
        self.assertEqual(supervised_test(), 0)


{_MAIN}    sys.exit(run()) if "--in-process" in sys.argv else unittest.main()
"""
    return Exported(f"test_{request.name}.py", head + test, f"It needs only `{' '.join(script.install)}`.")


def api_test(request: Request) -> Exported:
    plugins = dict(option.split("=", 1) for option in request.plugins)
    text = f"""# {request.comment}

import cubesmith

CASE = {python_block(write_case(request.trial.case))}


def test_{request.name}():
    with cubesmith.Runner([{json.dumps(str(request.target.name))}], plugins={json.dumps(plugins)}) as runner:
        (result,) = runner.run(cubesmith.Case.parse(CASE))
    assert result.status == "passed", result.message
"""
    return Exported(f"test_{request.name}.py", text, "Run it with pytest, from the top of your project.")
