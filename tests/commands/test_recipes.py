"""The manual's recipes, its Python example, its command reference and the demo, run as written."""

import configparser
import csv
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from command_helpers import read_edges, write_timed_baskets
from follow_helpers import HEADER, NEW_ROWS, build_expected_exports
from helpers import (
    PROJECT_ROOT,
    RRW_EXECUTABLE,
    SAMPLE_DIRECTORY,
    WEEK_PATHS,
    read_exports,
    run_cli,
)
from shell_helpers import run_program

DOCS_DIRECTORY = PROJECT_ROOT / "docs"
TODAY = datetime.now(UTC).date()


@pytest.fixture
def inbox():
    """An empty inbox beside `rrw.db`, whose basket 1 has an expired item and a current one."""
    run_cli("build-graph", write_timed_baskets("old.csv", "1,old,2001-01-01", f"1,x,{TODAY}"))
    run_cli("walk")
    Path("inbox").mkdir()
    return Path("inbox")


def run_weekly_job(exit_code=0):
    return run_program(DOCS_DIRECTORY / "recipes" / "weekly.sh", ".", exit_code=exit_code)


def test_weekly_job_reports_an_empty_inbox(inbox):
    assert "no export" in run_weekly_job(exit_code=1)


def test_weekly_job_reports_an_invalid_file(inbox):
    write_timed_baskets(inbox / "bad.csv", "1,y,never")
    assert "bad.csv, line 2" in run_weekly_job(exit_code=1)


def test_weekly_job_silently_updates_and_backs_up(inbox):
    write_timed_baskets(inbox / "week.csv", f"1,y,{TODAY}")
    assert run_weekly_job() == ""
    assert read_edges() == {"xy": 1}
    assert read_exports("backup.db") == read_exports()


def run_experiment(seeds):
    makefile = DOCS_DIRECTORY / "recipes" / "experiment.mk"
    return run_program("make", "-j2", "-f", makefile, "WALKS=2", f"SEEDS={seeds}")


@pytest.fixture
def finished_experiment():
    """The working directory after the experiment has run for seed 1."""
    shutil.copy(WEEK_PATHS[0], "loans.csv")
    assert "seed 1" in run_experiment("1")


def test_experiment_runs_only_the_missing_settings(finished_experiment):
    assert "Nothing to be done" in run_experiment("1")
    assert re.findall(r"rrw (\S+)", run_experiment("1 2")) == ["backup", "walk", "cluster"]


def test_experiment_recomputes_results_after_an_update(finished_experiment):
    run_cli("update", WEEK_PATHS[1], "--db", "graph.db")
    assert "build-graph" not in run_experiment("1")
    run_cli("build-graph", *WEEK_PATHS[:2])
    run_cli("walk", "--walks", 2, "--seed", 1)
    assert Path("results/2-1.tsv").read_text() == run_cli("cluster", "--level", 0.8).stdout


def test_demo_shows_related_books():
    output = run_program("sh", SAMPLE_DIRECTORY / "demo.sh")
    assert "The Voyage of the Beagle" in output
    assert "byte for byte" in output


def test_python_example_runs(capsys):
    Path("sample_data").symlink_to(SAMPLE_DIRECTORY)
    page = (DOCS_DIRECTORY / "python.md").read_text()
    first_example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    exec(first_example, {})
    assert "The Voyage of the Beagle" in capsys.readouterr().out


def test_command_reference_is_current():
    generated = run_program(sys.executable, DOCS_DIRECTORY / "make_commands.py")
    assert generated == (DOCS_DIRECTORY / "commands.md").read_text(), "run `make docs`"


def test_service_follows_a_growing_and_rotated_log(library_database):
    unit = configparser.ConfigParser()
    unit.read(PROJECT_ROOT / "docs" / "recipes" / "rrw-follow.service")
    environment = os.environ | {"PATH": f"{RRW_EXECUTABLE.parent}:{os.environ['PATH']}"}
    log_path = Path("loans.csv")
    log_path.write_text(HEADER + NEW_ROWS[0])
    command = shlex.split(unit["Service"]["ExecStart"])
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, text=True, process_group=0
    ) as process:
        try:
            rows = csv.DictReader(process.stdout, delimiter="\t")
            assert next(rows)["rows"] == "1"
            log_path.rename("old.csv")
            Path("new.csv").write_text("".join([HEADER, *NEW_ROWS[1:9]]))
            Path("new.csv").rename(log_path)
            assert next(rows)["rows"] == "8"
            process.terminate()
            assert process.wait() == 0
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    assert read_exports() == build_expected_exports(NEW_ROWS[:9])
