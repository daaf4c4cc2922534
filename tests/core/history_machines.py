"""State machines that apply the same random updates to a database and to a model of it."""

import itertools
import shutil
import sys
import tempfile
from collections import Counter
from copy import deepcopy
from datetime import UTC, datetime
from pathlib import Path

import pytest
import reference
from helpers import verify_in_process, write_lines
from history_strategies import (
    basket_ids,
    expiry_times,
    item_ids,
    item_pairs,
    make_basket_rows,
    make_edge_rows,
    make_rare,
    make_rare_lists,
    update_strategies,
)
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from model import BasketModel, EdgeModel

from rrw_cli.errors import InputError
from rrw_cli.inputs.options import InputOptions
from rrw_cli.operations.backup import backup
from rrw_cli.operations.build import build_graph
from rrw_cli.operations.cluster import cluster
from rrw_cli.operations.export import export_edges, export_items, export_levels, export_walks
from rrw_cli.operations.formats import render
from rrw_cli.operations.rebuild import rebuild
from rrw_cli.operations.recommend import recommend
from rrw_cli.operations.request import Batch
from rrw_cli.operations.status import status
from rrw_cli.operations.undo import undo
from rrw_cli.operations.update import update
from rrw_cli.operations.walk import walk
from rrw_cli.parallel import use_threads
from rrw_cli.updates.undo_log import MAX_UNDO_COUNT

WALKS_PER_ITEM = 3
LITERAL_OPTIONS = InputOptions(literal_ids=True, allow_empty=True)


class History(RuleBasedStateMachine):
    """The checks that both machines share. A subclass sets `model` and has `build_from_model`."""

    def __init__(self):
        super().__init__()
        self.directory = Path(tempfile.mkdtemp(dir="."))
        self.db = self.directory / "db"
        self.name_counter = itertools.count()
        self.seed = None
        self.undo_stack = []

    def write_input(self, rows, header=None):
        """Write `rows` to a new file and return a list of its path, which is empty without rows."""
        if not rows:
            return []
        lines = [header, *rows] if header else rows
        return [write_lines(self.directory / f"{next(self.name_counter)}.csv", *lines)]

    def run_walks(self, seed):
        """Run the walks with `seed`, unless it is None."""
        if seed is not None:
            walk(self.db, WALKS_PER_ITEM, seed)
            self.seed = seed

    def compute_walks(self, model):
        """Return the reference walks of `model`, as {(start, walk): items}."""
        if self.seed is None:
            return {}
        similarities = model.compute_similarities()
        return reference.run_walks(model.compute_items(), similarities, WALKS_PER_ITEM, self.seed)

    def apply_update(self, batch, changes, strategy, thread_count=None):
        """Apply `batch` to the database and `changes` to the model. Both or neither must fail."""
        new_model = deepcopy(self.model)
        try:
            new_model.apply_update(**changes)
        except ValueError:
            with pytest.raises(InputError):
                update(self.db, batch, strategy=strategy)
            return
        ledger_length = len(status(self.db)[1])
        with use_threads(thread_count):
            summary = update(self.db, batch, strategy=strategy)
        self.check_summary(summary, self.model, new_model, new_model.anonymised_pairs)
        if len(status(self.db)[1]) > ledger_length:
            self.undo_stack = [*self.undo_stack, self.model][-MAX_UNDO_COUNT:]
        self.model = new_model

    @precondition(lambda self: self.undo_stack)
    @rule()
    def undo_update(self):
        earlier_model = self.undo_stack.pop()
        self.check_summary(undo(self.db).changes, self.model, earlier_model)
        self.model = earlier_model

    @precondition(lambda self: len(self.undo_stack) > 2)
    @rule()
    def continue_with_backup(self):
        copy = self.directory / f"copy-{next(self.name_counter)}"
        backup(self.db, copy)
        self.db = copy
        self.undo_stack = []

    def check_summary(self, summary, old, new, anonymised_pairs=()):
        """Assert that `summary` counts the differences between the models `old` and `new`."""
        assert summary.edges_changed == count_differences(old.compute_edges(), new.compute_edges())
        assert summary.items_added == len(new.compute_items() - old.compute_items())
        assert summary.items_removed == len(old.compute_items() - new.compute_items())
        new_pairs = {*new.pairs, *anonymised_pairs}
        assert summary.pairs_added == len(new_pairs - old.pairs.keys())
        assert summary.pairs_removed == len(old.pairs.keys() - new_pairs)
        assert summary.pairs_anonymised == len(anonymised_pairs)
        changed_walk_count = count_differences(self.compute_walks(old), self.compute_walks(new))
        assert summary.walks_changed == changed_walk_count

    @invariant()
    def check_database(self):
        self.check_graph()
        if self.seed is not None:
            self.check_walks()
        verify_in_process(self.db)

    def check_graph(self):
        edges = {(row["a"], row["b"]): row["weight"] for row in export_edges(self.db)}
        assert edges == self.model.compute_edges()
        assert [row["item"] for row in export_items(self.db)] == sorted(self.model.compute_items())

    def check_walks(self):
        walks = {}
        for row in export_walks(self.db):
            walks.setdefault((row["start"], row["walk"]), []).append(row["item"])
        assert walks == self.compute_walks(self.model)
        levels = {(row["a"], row["b"]): row["level"] for row in export_levels(self.db)}
        expected_levels = reference.compute_pair_levels(walks.values())
        assert levels == {pair: float(level) for pair, level in expected_levels.items()}

    def teardown(self):
        """Assert that a new database of the remaining data gives the same query results."""
        has_failed = sys.exception() is not None  # A second error would hide the first.
        if not has_failed and self.seed is not None and self.model.compute_items():
            rebuilt_db = self.directory / "rebuilt"
            self.build_from_model(rebuilt_db)
            walk(rebuilt_db, WALKS_PER_ITEM, self.seed)
            assert render_queries(self.db) == render_queries(rebuilt_db)
        shutil.rmtree(self.directory)


class BasketHistory(History):
    """A history of a database of baskets."""

    @initialize(
        rows=make_basket_rows(min_size=8, max_size=40),
        per=st.sampled_from([None, None, "day", "week", "month", "year"]),
        max_basket=st.sampled_from([3, 5, 1000]),
        seed=st.sampled_from([0, 1, 2**64 - 1, None]),
        ordered=st.booleans(),
    )
    def build_database(self, rows, per, max_basket, seed, ordered):
        self.model = BasketModel(per, max_basket)
        self.model.apply_update(add=rows)
        build_graph(
            self.db,
            self.write_baskets(rows),
            LITERAL_OPTIONS,
            per=per,
            max_basket=max_basket,
            ordered=ordered,
        )
        self.run_walks(seed)

    @rule(rows=make_basket_rows(), strategy=update_strategies, thread_count=st.integers(1, 3))
    def add_rows(self, rows, strategy, thread_count):
        batch = Batch(add=self.write_baskets(rows))
        self.apply_update(batch, {"add": rows}, strategy, thread_count)

    @rule(
        merge=make_rare_lists(item_pairs),
        remove=make_rare_lists(item_ids),
        forget=make_rare(make_rare_lists(basket_ids)),
        readmit=st.booleans(),
        retract=st.lists(st.tuples(basket_ids, item_ids), max_size=6),
        replace=make_rare(make_basket_rows()),
        add=make_rare(make_basket_rows()),
        expiry_time=make_rare(expiry_times, None),
        anonymisation_time=make_rare(make_rare(expiry_times, None), None),
        strategy=update_strategies,
    )
    def apply_mixed_batch(self, strategy, **changes):
        changes["readmit"] &= bool(changes["remove"] or changes["forget"])
        expiry_time = changes["expiry_time"]
        batch = Batch(
            merge_items=self.write_input(changes["merge"], "old,new"),
            remove_items=self.write_input(changes["remove"]),
            forget_baskets=self.write_input(changes["forget"]),
            readmit=changes["readmit"],
            retract=self.write_input(changes["retract"], "basket,biblionumber"),
            replace_baskets=self.write_baskets(changes["replace"]),
            add=self.write_baskets(changes["add"]),
            expire_before=format_date(expiry_time),
            anonymise_before=format_date(changes["anonymisation_time"]),
        )
        old_model = self.model
        self.apply_update(batch, changes, strategy)
        if self.model is old_model:
            return
        forgotten = [] if changes["readmit"] else changes["forget"]
        for model in self.undo_stack:
            model.erase_rows(forgotten, expiry_time)
        is_erasure = forgotten or expiry_time or changes["anonymisation_time"]
        if is_erasure and self.model.anonymisation_time:
            self.undo_stack = []

    @rule(
        max_basket=make_rare(st.sampled_from([2, 4, 1000]), None),
        seed=make_rare(st.integers(0, 3), None),
    )
    def change_settings(self, max_basket, seed):
        if max_basket:
            rebuild(self.db, max_basket=max_basket)
            for model in (self.model, *self.undo_stack):
                model.max_basket_size = max_basket
            if self.model.has_anonymised_rows:
                self.model.drop_uncounted_edges()
                self.undo_stack = []  # The earlier models would have lost other kept edges.
        self.run_walks(seed)

    def write_baskets(self, rows):
        """Write rows of titles, under a column name that exempts them from the item map."""
        return self.write_input(rows, "basket,biblionumber,time")

    def build_from_model(self, db):
        if self.model.has_anonymised_rows:  # No file can state the kept sums.
            backup(self.db, db)
            rebuild(db)
            return
        rows = [(basket, item, time) for (basket, _, item), time in self.model.pairs.items()]
        paths = self.write_baskets(rows[::-1])
        build_graph(
            db,
            paths,
            LITERAL_OPTIONS,
            per=self.model.pairing_period,
            max_basket=self.model.max_basket_size,
        )


class LibraryHistory(BasketHistory):
    """A history of a database of baskets with an item map, in which anonymising is frequent."""

    @rule(
        item_map=st.dictionaries(item_ids, item_ids, min_size=1),
        rows=make_basket_rows(),
        strategy=update_strategies,
    )
    def add_copies(self, item_map, rows, strategy):
        batch = Batch(
            item_map=self.write_input(list(item_map.items()), "copy,title"),
            add=self.write_input(rows, "basket,barcode,time"),
            options=InputOptions(item_col="barcode"),
        )
        self.apply_update(batch, {"item_map": item_map, "add_copies": rows}, strategy)

    @precondition(lambda self: self.seed is not None)
    @rule(cutoff=expiry_times, strategy=update_strategies)
    def anonymise_rows(self, cutoff, strategy):
        expected = render_queries(self.db)
        batch = Batch(anonymise_before=format_date(cutoff))
        self.apply_update(batch, {"anonymisation_time": cutoff}, strategy)
        self.undo_stack = []
        assert render_queries(self.db) == expected

    @invariant()
    def check_popularity(self):
        popularity = {row["item"]: row["baskets"] for row in export_items(self.db)}
        assert +Counter(popularity) == self.model.compute_popularity()


class EdgeHistory(History):
    """A history of a database of weighted edges."""

    @initialize(
        rows=make_edge_rows(st.integers(1, 6), min_size=5),
        has_distances=make_rare(st.just(True), False),
        seed=st.integers(0, 3),
    )
    def build_database(self, rows, has_distances, seed):
        self.model = EdgeModel(has_distances)
        self.model.apply_update(rows, is_additive=False)
        self.build_from_model(self.db)
        self.run_walks(seed)

    @rule(rows=make_edge_rows(st.sampled_from([1, 1, 2, 3, 4, -1])), strategy=update_strategies)
    def add_weights(self, rows, strategy):
        rows = rows[:4]  # A longer list mostly has a negative total, and is rejected.
        batch = Batch(add=self.write_edges(rows), batch_id=str(next(self.name_counter)))
        self.apply_update(batch, {"rows": rows, "is_additive": True}, strategy)

    @rule(
        rows=make_edge_rows(st.sampled_from([0, 1, 2, 3, 4, 5, 6, 7, 2.5]), min_size=0),
        merge=make_rare_lists(item_pairs),
        remove=make_rare_lists(item_ids),
        retract=st.lists(item_pairs, max_size=3),
        strategy=update_strategies,
    )
    def apply_mixed_batch(self, strategy, **changes):
        batch = Batch(
            merge_items=self.write_input(changes["merge"], "old,new"),
            remove_items=self.write_input(changes["remove"]),
            retract=self.write_input(changes["retract"], "a,b"),
            add=self.write_edges(changes["rows"]),
            weights="set",
        )
        self.apply_update(batch, changes | {"is_additive": False}, strategy)

    def write_edges(self, rows):
        return self.write_input(rows, "a,b,weight")

    def build_from_model(self, db):
        rows = [(b, a, weight) for (a, b), weight in self.model.compute_edges().items()]
        options = InputOptions(literal_ids=True, distance=self.model.has_distances or None)
        build_graph(db, self.write_edges(rows), options, batch_id="build")


def format_date(time):
    """Return the ISO date of the Unix `time`, or None for None."""
    return time and str(datetime.fromtimestamp(time, UTC).date())


def count_differences(old, new):
    """Return the number of keys whose values differ between the dicts `old` and `new`."""
    return sum(old.get(key) != new.get(key) for key in old.keys() | new.keys())


def render_queries(db):
    """Return the exports, clusters and recommendations of `db` as TSV."""
    results = [export_items(db), export_edges(db), export_walks(db)]
    results += [cluster(db), cluster(db, level=0.6), cluster(db, method="context")]
    results += [recommend(db, None), recommend(db, None, rank="level")]
    return [b"".join(render(result, "tsv")) for result in results]
