"""The files with which a project starts."""

import json
import re
from importlib.metadata import distributions
from pathlib import Path

from cubesmith.language.errors import UsageError
from cubesmith.runtimes.reproducers.quoting import filled_in

WORKFLOW_FILE = Path(".github/workflows/cubesmith.yml")
STARTER_FILE = Path("cubesmith_plugin.py")
STARTER_PLUGIN = f"mine={STARTER_FILE}:TinyCompiler"
REPOSITORY_VARIABLE = "CUBESMITH_REPOSITORY"

_CHECKED_OUT = f"""\
      - uses: actions/checkout@v7
        with:
          repository: ${{{{ vars.{REPOSITORY_VARIABLE} || 'set-the-variable/{REPOSITORY_VARIABLE}' }}}}
          path: .cubesmith
      - uses: ./.cubesmith"""


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def settings_text(plugins: dict[str, str], targets: list[str] | None, build: str | None) -> str:
    lines = [
        "# What cubesmith's commands use unless an option says otherwise. Paths start from this folder.",
        f"targets = [{', '.join(map(_quoted, targets))}]"
        if targets
        else '# targets = ["mine:wgpu"]  # default: all that work here',
        'time = "1m"  # of a campaign',
        '# corpus = "cubesmith-corpus"',
        f"build = {_quoted(build)}"
        if build
        else '# build = "cargo build --release"  # for `bisect` and `fuzz --base`',
        "",
        "[plugins]",
        *(f"{_quoted(name) if '.' in name else name} = {_quoted(what)}" for name, what in plugins.items()),
        *['# mine = "my_plugin.py:MyCompiler"'] * (not plugins),
    ]
    return "\n".join(lines) + "\n"


def installed_action() -> str | None:
    """If pip took cubesmith from GitHub, the action of that very commit."""
    for package in distributions(name="cubesmith"):
        origin = json.loads(package.read_text("direct_url.json") or "{}")
        found = re.search(r"[/@]github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?/?$", origin.get("url", ""))
        if found and (commit := origin.get("vcs_info", {}).get("commit_id")):
            return f"{found[1]}@{commit}"
    return None


def workflow_text(action: str | None, folder: Path) -> str:
    """`folder` is that of the settings, in their repository."""
    if action is not None and not re.fullmatch(r"[\w.-]+/[\w.-]+@[\w./-]+", action):
        raise UsageError(f"--action takes OWNER/REPOSITORY@REF, not {action!r}")
    template = Path(__file__).with_name("workflow.yml.in").read_text(encoding="utf-8")
    text = filled_in(template, action=f"      - uses: {action}" if action else _CHECKED_OUT)
    return text + f"          working-directory: {_quoted(folder.as_posix())}\n" * bool(folder.parts)


def starter_text() -> str:
    text = (Path(__file__).parents[2] / "examples/tiny_compiler.py").read_text(encoding="utf-8")
    return text.replace("examples/tiny_compiler.py", str(STARTER_FILE))
