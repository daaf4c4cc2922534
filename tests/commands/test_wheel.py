"""The content of the wheel, and running it under an account such as cron's."""

import os
import sys
import zipfile

import pytest
from helpers import PROJECT_ROOT, RRW_EXECUTABLE, SAMPLE_DIRECTORY
from shell_helpers import run_program


@pytest.fixture(scope="module")
def site_directory(tmp_path_factory):
    """A directory that holds the unpacked wheel."""
    directory = tmp_path_factory.mktemp("wheel")
    build_command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", directory]
    run_program(*build_command, cwd=PROJECT_ROOT)
    with zipfile.ZipFile(next(directory.glob("*.whl"))) as wheel:
        wheel.extractall(directory / "site")
    return directory / "site"


def list_package_files(root):
    """Return the files of the package in `root`, relative to `root` and without bytecode."""
    paths = (root / "rrw_cli").rglob("*.*")
    return {path.relative_to(root) for path in paths if path.suffix != ".pyc"}


def test_wheel_contains_all_package_files(site_directory):
    assert list_package_files(site_directory) == list_package_files(PROJECT_ROOT)


def test_kernels_are_cached_in_tmpdir_without_a_writable_home(site_directory, tmp_path):
    environment = {"HOME": os.devnull, "TMPDIR": str(tmp_path), "PYTHONPATH": str(site_directory)}
    command = [RRW_EXECUTABLE, "build-graph", SAMPLE_DIRECTORY / "seven-nodes.csv", "--force"]
    assert "Compiling" in run_program(*command, env=environment)
    assert "Compiling" not in run_program(*command, env=environment)
    assert list(tmp_path.glob("rrw-kernels-*/_*"))
