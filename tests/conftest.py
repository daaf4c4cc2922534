"""Fixtures for all tests: a private working directory, and a database of the sample library."""

import shutil

import pytest
from helpers import SAMPLE_DIRECTORY, WEEK_PATHS, run_cli
from hypothesis import HealthCheck, settings

settings.register_profile(
    "rrw", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("rrw")


@pytest.fixture(autouse=True)
def isolate_working_directory(tmp_path, monkeypatch):
    """Run each test in an empty directory, where the default database is `./rrw.db`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("RRW_DB", raising=False)


@pytest.fixture(scope="session")
def library_template(tmp_path_factory):
    """The database that `library` copies. Tests must not modify it."""
    db = tmp_path_factory.mktemp("library") / "rrw.db"
    run_cli("build-graph", *WEEK_PATHS[:5], "--db", db)
    run_cli("walk", "--db", db)
    run_cli("annotate", SAMPLE_DIRECTORY / "library" / "catalogue.csv", "--db", db)
    return db


@pytest.fixture
def library_database(library_template, tmp_path):
    """The path of `rrw.db`, with five weeks of the sample library, walks and annotations."""
    return shutil.copytree(library_template, tmp_path / "rrw.db")
