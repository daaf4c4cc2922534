"""A compaction leaves the lock to other writers, and catches up with a stream."""

import itertools
import shutil
from pathlib import Path

import pytest
from command_helpers import read_edges, write_edges
from follow_helpers import HEADER, NEW_ROWS, build_expected_exports, follow_pipe
from helpers import read_exports, run_cli, verify_in_process, write_lines
from process_helpers import IGNORE_FORK_WARNING, run_cli_until_killed

from rrw_cli.building import compaction
from rrw_cli.operations.status import status
from rrw_cli.store import staging
from rrw_cli.updates import follower, online_compaction


def compact_around(monkeypatch, run_other_writer):
    """Compact `rrw.db`, calling `run_other_writer` once the new generation is written."""
    write_generation = compaction.write_compact_generation

    def write_and_interleave(*arguments):
        write_generation(*arguments)
        monkeypatch.setattr(compaction, "needs_compaction", lambda *_: False)
        run_other_writer()

    monkeypatch.setattr(compaction, "needs_compaction", lambda *_: True)
    monkeypatch.setattr(compaction, "write_compact_generation", write_and_interleave)
    assert online_compaction.compact_if_needed("rrw.db")


def list_directories():
    return [path.name for path in Path("rrw.db").iterdir() if path.is_dir()]


@pytest.mark.parametrize("unlocked_count", [0, 2])
def test_compaction_includes_rows_followed_meanwhile(library_database, monkeypatch, unlocked_count):
    monkeypatch.setattr(online_compaction, "_UNLOCKED_REPLAY_COUNT", unlocked_count)
    run_cli("update", write_lines("new.csv", *map(str.strip, [HEADER, *NEW_ROWS[30:90]])))
    old_directories = list_directories()
    expected = {}

    def follow_rows():
        with follow_pipe(strategy="incremental") as stream:
            stream.write_text(HEADER)
            for row in [*NEW_ROWS[:40], "2026-02-10,new,unknown\n"]:
                stream.commit_text(row)
        expected.update(ledger=status("rrw.db")[1], exports=read_exports())
        expected["stamp"] = Path("rrw.db/graph.stamp").read_text()

    compact_around(monkeypatch, follow_rows)
    assert len(list_directories()) == 1
    assert list_directories() != old_directories
    assert read_exports() == expected["exports"]
    assert status("rrw.db")[1] == expected["ledger"]
    assert Path("rrw.db/graph.stamp").read_text() == expected["stamp"]
    verify_in_process()
    run_cli("undo")
    assert read_exports() == build_expected_exports([*NEW_ROWS[:40], "2026-02-10,new,unknown\n"])


def test_compaction_includes_edges_followed_meanwhile(monkeypatch):
    run_cli("build-graph", write_edges("old.csv", "x,y,1", "y,z,1", "v,w,1"))
    run_cli("walk")
    path = write_edges("new.csv", "x,y,0", "a,z,2.5", "v,w,4")
    arguments = ["update", "--follow", path, "--set", "--strategy", "incremental"]
    compact_around(monkeypatch, lambda: run_cli(*arguments))
    assert list_directories() == ["generation-2"]
    assert read_edges() == {"az": 2.5, "vw": 4, "yz": 1}
    verify_in_process()


def test_another_writer_cancels_the_compaction(library_database, monkeypatch):
    def hide_item():
        run_cli("annotate", write_lines("titles.csv", "item,title", "b001,Renamed"))
        assert list_directories() == ["generation-1"]

    compact_around(monkeypatch, hide_item)
    assert list_directories() == ["generation-1"]
    assert run_cli("search", "Renamed").rows[0][0] == "b001"


def test_stream_compacts_in_another_process(library_database, monkeypatch):
    monkeypatch.setattr(follower, "MIN_COMPACTION_EXCESS_BYTES", 0)
    rows = iter(NEW_ROWS)
    with follow_pipe(strategy="incremental") as stream:
        stream.write_text(HEADER)
        for row in itertools.chain(rows, itertools.repeat(NEW_ROWS[0], 20_000)):
            stream.commit_text(row)
            if "generation-1" not in list_directories():
                break
        else:
            pytest.fail("the first generation was not replaced")
        stream.write_text("".join(rows))
    assert not staging.is_active(Path("rrw.db"))
    assert read_exports() == build_expected_exports(NEW_ROWS)


@IGNORE_FORK_WARNING
def test_killed_compaction_loses_nothing_and_leaves_no_file(library_database, monkeypatch):
    monkeypatch.setattr(compaction, "needs_compaction", lambda *_: True)
    command = ["update", write_lines("new.csv", HEADER.strip(), NEW_ROWS[0].strip())]
    run_cli(*command)
    expected = read_exports()
    shutil.copytree("rrw.db", "original")
    for operation_index in itertools.count():
        shutil.rmtree("rrw.db")
        shutil.copytree("original", "rrw.db")
        exit_code = run_cli_until_killed(command, operation_index)
        assert read_exports() == expected
        run_cli("walk")
        assert len(list_directories()) == 1
        if exit_code == 0:
            break
    assert operation_index > 15
