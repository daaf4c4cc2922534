"""The manual's recipe for a Koha library, run as written on the sample."""

import re
from pathlib import Path

from command_helpers import read_status
from erasure_helpers import compute_pseudonym, read_all_bytes
from helpers import PROJECT_ROOT, SAMPLE_DIRECTORY, run_cli
from shell_helpers import run_program

KOHA_DIRECTORY = SAMPLE_DIRECTORY / "koha"
JOB_PATH = PROJECT_ROOT / "docs" / "recipes" / "library.sh"


def list_patrons(pattern):
    """Return the borrower numbers in the sample's reports that match the glob `pattern`."""
    text = "".join(path.read_text() for path in KOHA_DIRECTORY.glob(pattern))
    return set(re.findall(r",issue,([0-9]+),", text))


def read_loan_total(report_path):
    return re.search("taken ([0-9,]+) times<", Path(report_path).read_text())[1]


def test_recipe_publishes_the_lists_of_all_loans_and_erases_the_old_ones():
    for name in ("docs", "sample_data"):
        Path(name).symlink_to(PROJECT_ROOT / name)
    page = (PROJECT_ROOT / "docs" / "recipes.md").read_text()
    run_program("sh", "-ec", re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1])

    catalogue = KOHA_DIRECTORY / "catalogue.mrc"
    run_cli("build-graph", *KOHA_DIRECTORY.glob("loans-*.csv"), "--item-map", catalogue)
    run_cli("walk")
    run_cli("annotate", catalogue)
    run_cli("publish", "expected")
    lists = Path("my-library/site/recommendations.tsv").read_text()
    assert lists == Path("expected/recommendations.tsv").read_text()
    assert "The Voyage of the Beagle" in lists
    run_cli("report", "expected.html")
    assert read_loan_total("my-library/report.html") == read_loan_total("expected.html")
    assert not list(Path("my-library/inbox").iterdir())

    former_patrons = list_patrons("loans-[1-3].csv") - list_patrons("loans-[4-6].csv")
    assert former_patrons
    for db in ("my-library/rrw.db", "my-library/backup.db"):
        content = read_all_bytes(db)
        assert not any(compute_pseudonym(patron, db) in content for patron in former_patrons)


def test_job_silently_anonymises_without_a_new_report():
    Path("catalogue.mrc").symlink_to(KOHA_DIRECTORY / "catalogue.mrc")
    run_cli("build-graph", KOHA_DIRECTORY / "loans-1.csv", "--item-map", "catalogue.mrc")
    run_cli("walk")
    assert run_program(JOB_PATH, ".") == ""
    assert read_status()["pairs"] == 0
