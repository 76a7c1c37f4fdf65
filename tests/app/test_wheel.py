"""The package list is kept by hand, so check that a wheel holds everything and runs on its own."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LAYERS = ("api", "app", "controller", "core", "hal", "sim", "vision")
LAND_WITHOUT_TORCH = """
import sys
sys.path.insert(0, sys.argv[1])
sys.meta_path[:] = [finder for finder in sys.meta_path if "editable" not in repr(finder).lower()]
sys.modules.update(torch=None, onnx=None)
from cranepilot.app.cli import main
assert main.__file__.startswith(sys.argv[1]), main.__file__
sys.argv[1:] = ["demo", "--headless", "--no-video", "--rig", "diagonal"]
main.main()
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for layer in LAYERS:
        shutil.copytree(ROOT / layer, source / layer, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, capture_output=True, check=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as archive:
        yield source, archive


def test_the_wheel_holds_every_module_and_data_file(wheel):
    source, archive = wheel
    files = (path for layer in LAYERS for path in (source / layer).rglob("*") if path.is_file())
    expected = {f"cranepilot/{path.relative_to(source).as_posix()}" for path in files}
    assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


def test_the_wheel_lands_without_torch(wheel, tmp_path):
    wheel[1].extractall(tmp_path / "site")
    command = [sys.executable, "-c", LAND_WITHOUT_TORCH, tmp_path / "site"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert ": done in" in done.stdout, done.stderr
