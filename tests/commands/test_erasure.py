"""Forgotten and expired rows leave every file, and anonymous baskets leave the graph."""

import pytest
from command_helpers import read_edges, read_status, run_update, write_baskets, write_timed_baskets
from erasure_helpers import compute_pseudonym, read_all_bytes
from helpers import run_cli, verify_in_process, write_lines

STRATEGIES = pytest.mark.parametrize("strategy", ["incremental", "full"])
OLD_ROWS = ["ann,x,2020-01-01", "ann,rare-book,2020-01-02"]


@pytest.fixture
def database():
    """A database in which only `ann` has old rows, which also reach a patch and an undo record."""
    rows = [f"p{patron},{item},2026-01-01" for patron in range(30) for item in "xy"]
    run_cli("build-graph", write_timed_baskets("a.csv", OLD_ROWS[0], *rows))
    run_cli("walk")
    run_update(write_timed_baskets("b.csv", OLD_ROWS[1]), "--strategy", "incremental")
    assert compute_pseudonym("ann") in read_all_bytes()


@STRATEGIES
def test_expired_basket_leaves_every_file(database, strategy):
    run_update("--expire-before", "2021-01-01", "--strategy", strategy)
    assert compute_pseudonym("ann") not in read_all_bytes()


@STRATEGIES
def test_expiry_also_erases_rows_that_were_retracted_earlier(database, strategy):
    run_update("--retract", write_timed_baskets("r.csv", *OLD_ROWS), "--strategy", "incremental")
    run_update("--expire-before", "2021-01-01", "--strategy", strategy)
    assert compute_pseudonym("ann") not in read_all_bytes()


@STRATEGIES
def test_forgetting_erases_ids_that_only_the_basket_named(database, strategy):
    run_update("--forget-baskets", write_lines("f.txt", "ann"), "--strategy", strategy)
    assert b"rare-book" not in read_all_bytes()


def test_item_of_forgotten_basket_can_return(database):
    run_update("--forget-baskets", write_lines("f.txt", "ann"), "--strategy", "incremental")
    rows = write_timed_baskets("c.csv", "bob,y,2026-01-01", "bob,rare-book,2026-01-01")
    run_update(rows, "--strategy", "incremental")
    verify_in_process()
    assert read_edges() == {"xy": 30, "rare-booky": 1}


def test_backup_holds_no_retracted_rows(database):
    run_update("--retract", write_timed_baskets("r.csv", *OLD_ROWS), "--strategy", "incremental")
    run_cli("backup", "copy.db")
    assert compute_pseudonym("ann") not in read_all_bytes("copy.db")


def test_name_of_erasure_list_is_not_stored(database):
    run_update("--forget-baskets", write_lines("erase-ann.txt", "ann"))
    assert b"erase-ann" not in read_all_bytes()


def test_file_scope_does_not_readmit_forgotten_basket(database):
    run_update("--forget-baskets", write_lines("f.txt", "ann"))
    run_update(write_timed_baskets("c.csv", *OLD_ROWS), "--basket-scope", "file")
    assert read_edges() == {"xy": 30}


class TestAnonymousBasket:
    @pytest.fixture(autouse=True)
    def declare_anonymous(self):
        run_cli("build-graph", write_baskets("a.csv", "1,x", "1,y", "99,x", "99,z"))
        run_update("--anonymous", "99")

    def test_its_stored_pairs_are_removed(self):
        assert read_edges() == {"xy": 1}

    def test_its_later_rows_are_skipped(self):
        run_update("a.csv")
        assert read_edges() == {"xy": 1}

    def test_forced_build_still_skips_it(self):
        run_cli("build-graph", "a.csv", "--force")
        assert read_edges() == {"xy": 1}


class TestPersons:
    @pytest.fixture(autouse=True)
    def build_orders(self):
        rows = ["1,ann,x", "1,ann,y", "2,ann,x", "2,ann,z", "3,1,x", "3,1,y", "4,,y", "4,,z"]
        write_lines("a.csv", "order,buyer,item", *rows)
        run_cli("build-graph", "a.csv", "--basket-col", "order", "--person-col", "buyer")

    def forget_id(self, identifier, *options, exit_code=0):
        path = write_lines("f.txt", identifier)
        return run_cli("update", "--forget-baskets", path, *options, exit_code=exit_code)

    def test_forgetting_a_person_erases_all_their_baskets(self):
        self.forget_id("ann")
        assert read_edges() == {"xy": 1, "yz": 1}

    def test_later_orders_of_forgotten_person_are_skipped(self):
        self.forget_id("ann")
        run_update(write_lines("b.csv", "order,buyer,item", "5,ann,x", "5,,w"))
        assert read_status()["baskets"] == 2

    def test_person_from_an_update_can_be_forgotten(self):
        run_update(write_lines("b.csv", "order,buyer,item", "5,bob,x", "5,bob,w"))
        self.forget_id("bob")
        assert "wx" not in read_edges()

    def test_letter_case_of_an_address_is_ignored(self):
        run_update(write_lines("b.csv", "order,buyer,item", "5,Bob@X.org,x", "5,Bob@X.org,w"))
        self.forget_id("bob@x.org")
        assert "wx" not in read_edges()

    def test_persons_survive_rebuild_and_undo(self):
        run_update("--retract", write_lines("r.csv", "order,buyer,item", "2,ann,x", "2,ann,z"))
        run_cli("rebuild")
        run_cli("undo")
        self.forget_id("ann")
        assert read_edges() == {"xy": 1, "yz": 1}

    def test_readmitted_person_counts_again(self):
        expected = read_edges()
        self.forget_id("ann")
        self.forget_id("ann", "--readmit")
        run_update("a.csv")
        assert read_edges() == expected

    def test_id_of_both_basket_and_person_is_refused(self):
        assert "--forget-as" in self.forget_id("1", exit_code=1).stderr

    def test_forget_as_erases_only_that_kind(self):
        self.forget_id("1", "--forget-as", "person")
        assert read_edges() == {"xy": 1, "xz": 1, "yz": 1}

    def test_person_ids_are_not_stored(self):
        assert b"ann" not in read_all_bytes().replace(b"annotated", b"")
