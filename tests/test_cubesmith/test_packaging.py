import subprocess
import sys
import zipfile

from support import ROOT


def test_the_wheel_runs_outside_the_checkout_with_its_corpus(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")

    def run(*arguments):
        return subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path / "site", capture_output=True, text=True
        )

    assert run("-c", "import harness; print(harness.__file__)").stdout.startswith(str(tmp_path))
    assert "negate-as-not" in run("-m", "cubesmith", "corpus", "list").stdout
    assert '"$schema"' in run("-m", "cubesmith", "schema").stdout
    shipped = {path.relative_to(tmp_path / "site") for path in (tmp_path / "site/drivers").rglob("*.*")}
    assert shipped == {
        path.relative_to(ROOT) for path in (ROOT / "drivers").rglob("*.*") if "target" not in path.parts
    }
    campaign = run("-m", "cubesmith", "fuzz", "--targets", "cuda-host", "--seed", "1", "--programs", "2")
    assert campaign.returncode == 0
