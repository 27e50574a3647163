"""A user's repository, whose compiler is the example that runs its own code."""

import subprocess

from support import ROOT, case_text, cubesmith

RIGHT = (ROOT / "examples/self_running_compiler.py").read_text()
WRONG_MAX = RIGHT.replace('"max": "maximum"', '"max": "minimum"')
BROKEN = "def ("
SETTINGS = '[plugins]\nmine = "mine.py:SelfRunning"\n'
MAX = case_text("out[0] = max(a, 1)", "out: Output[i32], a: i32", "out=unwritten(1), a=5")


class Project:
    def __init__(self, folder, settings=SETTINGS):
        self.folder, self.cache = folder / "project", folder / "cache"
        self.environment = {"CUBESMITH_CACHE": str(self.cache)}
        self.folder.mkdir(parents=True)
        self.git("init", "-q", "-b", "main")
        self.write("max.case", MAX)
        if settings:
            self.write("cubesmith.toml", settings)

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        command = ["git", *identity, *arguments]
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True, text=True).stdout

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def commit(self, title, compiler=None, file="mine.py"):
        if compiler is not None:
            self.write(file, compiler)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", title)

    def cubesmith(self, *arguments, within="."):
        return cubesmith(*arguments, cwd=self.folder / within, **self.environment)

    def contents(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}
