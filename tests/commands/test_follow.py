"""`update --follow`: any division of a stream into commits gives the result of a rebuild."""

import fcntl
import gzip
import io
import itertools
import json
import random
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest
from command_helpers import read_edges, read_status, run_update, write_baskets, write_edges
from follow_helpers import (
    HEADER,
    NEW_ROWS,
    build_expected_exports,
    follow_pipe,
    send_text,
    start_follow_process,
    wait_for_rows,
)
from helpers import (
    RRW_EXECUTABLE,
    SAMPLE_DIRECTORY,
    WEEK_PATHS,
    read_exports,
    run_cli,
    verify_in_process,
    write_lines,
)

from rrw_cli.errors import UsageError
from rrw_cli.inputs.streaming import pipe
from rrw_cli.operations.follow import follow
from rrw_cli.operations.status import status


@pytest.fixture
def small_database():
    run_cli("build-graph", write_baskets("old.csv", "u1,x", "u1,y"))
    run_cli("walk")


def run_follow(text, *arguments, exit_code=0):
    return run_cli("update", "--follow", "-", *arguments, stdin=text, exit_code=exit_code)


def split_randomly(rows, part_count, seed):
    boundaries = sorted(random.Random(seed).sample(range(1, len(rows)), part_count - 1))
    return [rows[start:stop] for start, stop in itertools.pairwise([0, *boundaries, len(rows)])]


@pytest.mark.parametrize("seed", range(2))
def test_any_division_into_commits_equals_rebuild(library_database, seed):
    with follow_pipe() as follower:
        follower.write_text(HEADER)
        for rows in split_randomly(NEW_ROWS, 25, seed):
            assert follower.commit_text("".join(rows)).rows == len(rows)
    assert read_exports() == build_expected_exports(NEW_ROWS)
    verify_in_process()


def test_commit_is_visible_once_it_is_reported(small_database):
    with follow_pipe() as follower:
        follower.commit_text("basket,item\nu1,z\n")
        assert read_edges() == {"xy": 1, "xz": 1, "yz": 1}


@pytest.mark.parametrize(
    "text",
    [
        "basket,item\nu2,x\nu2,z",
        "\ufeffbasket;item\r\nu2;x\r\n\r\nu2;z\r\n",
        "basket\titem\ru2\tx\ru2\tz\r",
        'Loans today\n\nitem,note,basket\nx,"a,\nb",u2\nitem,note,basket\n"z",,u2\n',
        '{"basket": "u2", "item": "x"}\n{"item": "z", "basket": "u2"}\n',
    ],
)
def test_formats_are_read_like_files(small_database, text):
    records = run_follow(text, "--to", "jsonl").records
    assert sum(record["rows"] for record in records) == 2
    assert read_edges() == {"xy": 1, "xz": 1}


def test_remembered_options_apply():
    path = write_lines("old.tsv", "x\tu1\tloan", "y\tu1\tloan")
    options = ["--no-header", "--basket-col", 2, "--item-col", 1, "--where", "3=loan"]
    run_cli("build-graph", path, *options)
    with follow_pipe() as follower:
        assert follower.commit_text("z\tu1\treturn\n").skipped
        follower.commit_text("w\tu1\tloan\n")
    assert read_edges() == {"wx": 1, "wy": 1, "xy": 1}


@pytest.mark.parametrize(
    ("start", "end"),
    [("u1,,lo", "ng\n"), ('u1,"first\n', 'second",long\n'), ('u1,"a\nb, c\n', '",long\n')],
)
def test_half_written_row_waits_for_its_end(small_database, start, end):
    with follow_pipe() as follower:
        assert follower.commit_text(f"basket,note,item\nu2,,x\n{start}").rows == 1
        assert follower.commit_text(end).rows == 1
    assert read_edges() == {"longx": 1, "longy": 1, "xy": 1}


def test_lines_have_the_columns_of_an_update(small_database):
    expected = run_cli("update", write_baskets("new.csv", "u1,z"), "--dry-run", "--to", "tsv")
    result = run_follow("basket,item\nu1,z\n")
    assert result.stdout == expected.stdout.replace("true", "false")


@pytest.mark.parametrize(
    "bad_row",
    [
        "2026-02-10,secret",
        "2026-02-10,secret,b001,more",
        "secret,2026-02-10,b001",
        '2026-02-10,"secret,b001',
        f"2026-02-10,secret{'s' * 9000},b001",
        "2026-02-10,secret\0,b001",
        "secret" * 800_000,
    ],
    ids=["short", "long", "time", "quote", "id", "nul", "line"],
)
def test_bad_row_is_reported_by_line_without_its_basket(library_database, bad_row):
    rows = NEW_ROWS[:20]
    result = run_follow("".join([HEADER, *rows[:5], bad_row, "\n", *rows[5:]]), exit_code=1)
    assert result.stderr.count("standard input, line 7: ") == 1
    assert "secret" not in result.stderr
    assert read_exports() == build_expected_exports(rows)


def test_line_numbers_count_through_commits(small_database, caplog):
    with pytest.raises(Exception, match="the 3 reported"), follow_pipe() as follower:
        follower.commit_text('basket,item\r\nu1,"a\nb"\r\n\r\nu1\r')
        follower.commit_text('\nu2,x\nu2,"y\nu2,z\n')
        follower.write_text("u3\n")
    assert [message.split(":")[0] for message in caplog.messages] == [
        f"the stream, line {line}" for line in (5, 7, 9)
    ]


def test_every_bad_row_of_a_burst_is_found(small_database):
    rows = [f"v{index // 2},i{index}\n" if index % 97 else "bad\n" for index in range(1, 1500)]
    result = run_follow("".join(["basket,item\n", *rows]), exit_code=1)
    lines = [line.split(": ")[2] for line in result.stderr.splitlines() if "warning" in line]
    assert lines == [f"standard input, line {index + 1}" for index in range(97, 1500, 97)]
    assert read_status()["pairs"] == 2 + len(rows) - len(lines)


def test_binary_row_among_the_first_is_only_a_bad_row(small_database):
    Path("new.csv").write_bytes(b"basket,item\n\xff\0\x81\nu1,z\n")
    assert "line 2: " in run_cli("update", "--follow", "new.csv", exit_code=1).stderr
    assert read_edges() == {"xy": 1, "xz": 1, "yz": 1}


def test_bad_json_line_is_reported(small_database):
    text = '{"basket": "u1", "item": "z"}\n{"basket": "secret", \n{"basket": "u2", "item": "x"}\n'
    result = run_follow(text, exit_code=1)
    assert "line 2: " in result.stderr
    assert "secret" not in result.stderr
    assert read_status()["pairs"] == 4


@pytest.mark.parametrize("text", ["secret,x\nsecret,y\n", "basket,item\n" + "secret,x\n" * 99])
def test_no_message_names_a_basket(small_database, text):
    assert "secret" not in run_follow(text + "u5,x\n", exit_code=None).stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["--from", "lines"],
        ["--basket-scope", "file"],
        ["--expire-before", "1y"],
        ["--dry-run"],
        ["other.csv"],
    ],
)
def test_unsuitable_options_are_refused_at_the_start(small_database, arguments):
    run_follow("basket,item\nu1,z\n", *arguments, exit_code=2)
    assert read_edges() == {"xy": 1}


def test_compressed_stream_is_refused(small_database):
    Path("new.csv.gz").write_bytes(gzip.compress(b"basket,item\nu1,z\n"))
    assert "zcat" in run_cli("update", "--follow", "new.csv.gz", exit_code=1).stderr


def test_missing_file_is_reported(small_database):
    assert "absent: cannot be read" in run_cli("update", "--follow", "absent", exit_code=1).stderr


def test_text_file_object_is_refused(small_database):
    with pytest.raises(UsageError, match="binary mode"):
        follow("rrw.db", io.StringIO())


def test_edges_are_followed_only_if_they_set_weights():
    run_cli("build-graph", write_edges("old.csv", "x,y,1", "y,z,1"))
    text = "a,b,weight\nx,y,5\ny,z,0\ny,x,3\nx,z,-1\nx,z,2\n"
    assert "count twice" in run_follow(text, exit_code=2).stderr
    assert "line 5: " in run_follow(text, "--set", exit_code=1).stderr
    assert read_edges() == {"xy": 3, "xz": 2}


def test_ledger_has_one_entry_for_all_commits(library_database):
    entry_count = len(status("rrw.db")[1])
    with follow_pipe() as follower:
        follower.write_text(HEADER)
        for row in NEW_ROWS[:12]:
            follower.commit_text(row)
    (entry,) = status("rrw.db", max_age="1h")[1][entry_count:]
    assert (entry["action"], entry["file"]) == ("follow", "the stream")


def test_repeated_stream_changes_nothing(small_database):
    run_follow("basket,item\nu1,z\n")
    expected = status("rrw.db"), Path("rrw.db/CURRENT").read_text()
    assert run_follow("basket,item\nu1,z\n", "--to", "jsonl").records[0]["rows"] == 1
    assert (status("rrw.db"), Path("rrw.db/CURRENT").read_text()) == expected


def test_undo_takes_back_the_last_update_and_retains_followed_rows(library_database):
    run_cli("update", write_lines("new.csv", *map(str.strip, [HEADER, *NEW_ROWS[:200:2]])))
    with follow_pipe() as follower:
        follower.write_text(HEADER)
        for rows in split_randomly(NEW_ROWS[:60], 12, seed=0):
            follower.commit_text("".join(rows))
    run_cli("undo")
    assert read_exports() == build_expected_exports(NEW_ROWS[:60])
    assert status("rrw.db")[1][-1]["action"] == "follow"


def test_undo_retains_followed_edges():
    run_cli("build-graph", write_edges("old.csv", "x,y,1", "y,z,1"))
    run_cli("update", write_edges("new.csv", "x,y,2", "y,z,2"))
    run_follow("a,b,weight\ny,x,7\n", "--set")
    run_cli("undo")
    assert read_edges() == {"xy": 7, "yz": 1}


def test_changes_of_another_writer_apply_to_later_rows(small_database):
    with follow_pipe() as follower:
        follower.commit_text("basket,item\nu2,x\n")
        run_update("--merge-items", write_lines("merges.csv", "old,new", "w,y"))
        run_update("--forget-baskets", write_lines("forgotten", "u1"), "--anonymous", "guest")
        run_cli("rebuild")
        summary = follower.commit_text("u2,w\nu1,x\nguest,x\nguest,z\n")
    assert summary.skipped == {"anonymous": 2, "forgotten basket": 1}
    assert read_edges() == {"xy": 1}


def test_buffer_is_bounded_when_the_producer_is_faster(monkeypatch):
    monkeypatch.setattr(pipe, "MAX_BUFFER_BYTES", 1 << 20)
    source = io.BytesIO(bytes(20 << 20))
    reader = pipe.PipeReader(source, threading.Event())
    taken_bytes = len(reader.take_bytes(timeout=60))
    time.sleep(0.05)
    assert source.tell() - taken_bytes <= 2 << 20
    reader.close()


def test_sigterm_commits_whole_rows_and_drops_a_half_written_one(library_database):
    with start_follow_process() as process:
        send_text(process, HEADER + NEW_ROWS[0])
        wait_for_rows(process, 1)
        send_text(process, "".join(NEW_ROWS[1:30]) + NEW_ROWS[30][:-2])
        process.send_signal(signal.SIGTERM)
        stdout, stderr = process.communicate()
    assert (process.returncode, stderr) == (0, "")
    assert sum(json.loads(line)["rows"] for line in stdout.splitlines()) == 29
    assert read_exports() == build_expected_exports(NEW_ROWS[:30])


def test_stream_sent_again_after_kills_equals_rebuild(library_database):
    generator = random.Random(0)
    for stop in (60, 200, 400):
        with start_follow_process() as process:
            send_text(process, "".join([HEADER, *NEW_ROWS[: stop - 40]]))
            wait_for_rows(process, stop - 40)
            for row in NEW_ROWS[stop - 40 : stop]:
                send_text(process, row)
                time.sleep(generator.random() / 300)
        verify_in_process()
    run_cli("update", "--follow", WEEK_PATHS[5])
    assert read_exports() == build_expected_exports(NEW_ROWS)


def test_other_writers_need_no_wait_beside_a_busy_stream(library_database):
    update_path = write_lines("new.csv", *map(str.strip, [HEADER, *NEW_ROWS[300:]]))
    titles_path = SAMPLE_DIRECTORY / "library" / "catalogue.csv"
    with start_follow_process() as process:
        send_text(process, HEADER)
        rows = iter(NEW_ROWS[:300])
        for command in (["update", update_path], ["annotate", titles_path], ["backup", "copy.db"]):
            with subprocess.Popen([RRW_EXECUTABLE, *command, "-q"]) as writer:
                for row in itertools.islice(rows, 100):
                    send_text(process, row)
                    wait_for_rows(process, 1)
            assert writer.returncode == 0
        process.communicate()
    assert process.returncode == 0
    assert read_exports() == build_expected_exports(NEW_ROWS)


def test_foreign_lock_after_a_stream_is_reported_at_once(small_database):
    run_follow("basket,item\nu1,z\n")
    with open("rrw.db/lock") as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        run_cli("walk", exit_code=75)
