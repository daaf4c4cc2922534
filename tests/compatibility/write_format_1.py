"""Write the archives in `format_1/`, using the `rrw` executable of release 0.1.0.

Usage: python write_format_1.py PATH/TO/rrw

Each archive holds `rrw.db`, the input files, and the release's output for `QUERIES`: in
`before/` for the archived database, and in `after/` once `update.csv` has been applied.
"""

import random
import shutil
import subprocess
import sys
import tarfile
import tempfile
from contextlib import chdir
from itertools import combinations
from pathlib import Path

ARCHIVE_DIRECTORY = Path(__file__).resolve().parent / "format_1"
LIBRARY_DIRECTORY = ARCHIVE_DIRECTORY.parents[2] / "sample_data" / "library"
QUERIES = {
    "items": ["export", "items"],
    "edges": ["export", "edges"],
    "walks": ["export", "walks"],
    "levels": ["export", "levels"],
    "recommendations": ["recommend", "--all"],
    "clusters": ["cluster"],
}
UPDATE_ARGUMENTS = {
    "baskets": ["update.csv"],
    "counts": ["update.csv"],
    "distances": ["update.csv", "--set"],
}


def run_release(*arguments):
    command = [sys.argv[1], *arguments, "-q"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def write_baskets_database():
    shutil.copytree(LIBRARY_DIRECTORY, ".", dirs_exist_ok=True)
    header = Path("week-6.csv").read_text().splitlines()[0]
    Path("week-6.csv").rename("update.csv")
    Path("merges.csv").write_text("old,new\nb086,b088\n")
    Path("removed.txt").write_text("b010\n")
    Path("forgotten.txt").write_text("p049\n")
    Path("hidden.csv").write_text("item,hidden\nb004,yes\n")
    *early_rows, late_row = Path("week-5.csv").read_text().splitlines()
    Path("week-5.csv").write_text("\n".join(early_rows) + "\n")
    Path("late.csv").write_text(f"{header}\n{late_row.replace(',b0', ',a0')}\n")
    run_release("build-graph", *(f"week-{week}.csv" for week in range(1, 6)), "--per", "month")
    run_release("walk", "--walks", "40", "--seed", "7")
    run_release("annotate", "catalogue.csv")
    changes = "--merge-items merges.csv --remove-items removed.txt --forget-baskets forgotten.txt"
    run_release("update", *changes.split(), "--expire-before", "2026-01-07")
    run_release("update", "late.csv", "--strategy", "incremental")
    run_release("annotate", "hidden.csv")


def write_edges_database(draw_weight, build_options, update_options):
    generator = random.Random(1)
    pairs = generator.sample(list(combinations(range(150), 2)), 900)
    rows = [f"n{a},n{b},{draw_weight(generator)}\n" for a, b in pairs]
    Path("base.csv").write_text("".join(["a,b,weight\n", *rows[:880]]))
    Path("patch.csv").write_text("".join(["a,b,weight\n", rows[880], "n1,m1,2\n"]))
    Path("update.csv").write_text("".join(["a,b,weight\n", *rows[870:]]))
    run_release("build-graph", "base.csv", *build_options)
    run_release("walk", "--walks", "30")
    run_release("update", "patch.csv", *update_options, "--strategy", "incremental")


def write_outputs(directory_name):
    Path(directory_name).mkdir()
    for name, arguments in QUERIES.items():
        Path(directory_name, f"{name}.tsv").write_bytes(run_release(*arguments))
    Path(directory_name, "status.jsonl").write_bytes(run_release("status", "--to", "jsonl"))
    Path(directory_name, "ledger.tsv").write_bytes(run_release("status", "--ledger"))


def write_archive(name, write_database):
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        write_database()
        write_outputs("before")
        with tarfile.open(ARCHIVE_DIRECTORY / f"{name}.tar.xz", "w:xz") as archive:
            for path in sorted(Path().iterdir()):
                archive.add(path)
            run_release("update", *UPDATE_ARGUMENTS[name])
            write_outputs("after")
            archive.add("after")


if __name__ == "__main__":
    write_archive("baskets", write_baskets_database)
    write_archive("counts", lambda: write_edges_database(lambda rng: rng.randint(1, 9), [], []))
    write_archive(
        "distances",
        lambda: write_edges_database(lambda rng: round(rng.random(), 3), ["--distance"], ["--set"]),
    )
