"""After any history of updates, a database equals a plain-Python model and a new build."""

import os

import pytest
from hypothesis import Phase, settings
from hypothesis.stateful import run_state_machine_as_test

from rrw_cli.building import compaction
from rrw_cli.store import transaction
from rrw_cli.views import kept_source
from rrw_cli.walks import invalidation

pytest.register_assert_rewrite("history_machines")

from history_machines import BasketHistory, EdgeHistory, LibraryHistory  # noqa: E402

EXAMPLE_COUNT = int(os.environ.get("RRW_TEST_EXAMPLES", 30))


@pytest.fixture(autouse=True)
def lower_storage_thresholds(monkeypatch):
    """Make tiny databases split runs and merge patches, and keep them from being compacted."""
    monkeypatch.setattr(compaction, "MAX_SPACE_AMPLIFICATION", 1000)
    monkeypatch.setattr(transaction, "MAX_RUN_ENTRIES", 32)
    monkeypatch.setattr(transaction, "MAX_PATCH_COUNT", 3)
    monkeypatch.setattr(kept_source, "CHUNK_SIZE", 16)


@pytest.mark.parametrize(
    ("state_machine", "example_count"),
    [
        (BasketHistory, EXAMPLE_COUNT),
        (LibraryHistory, EXAMPLE_COUNT // 3),
        (EdgeHistory, EXAMPLE_COUNT),
    ],
)
def test_any_history_equals_the_model_and_a_new_build(state_machine, example_count):
    run_state_machine_as_test(
        state_machine, settings=settings(max_examples=example_count, stateful_step_count=12)
    )


@pytest.mark.parametrize(
    "is_dropped",
    [
        pytest.param(lambda steps: steps == 0, id="step 0"),
        pytest.param(lambda steps: steps > 2, id="steps above 2"),
    ],
)
def test_state_machine_detects_dropped_candidate_positions(monkeypatch, is_dropped):
    find_all_positions = invalidation.find_candidate_positions

    def find_some_positions(*arguments, **options):
        positions = find_all_positions(*arguments, **options)
        mask = ~is_dropped(positions.step)
        return positions._make(column[mask] for column in positions)

    monkeypatch.setattr(invalidation, "find_candidate_positions", find_some_positions)
    no_shrinking = settings(max_examples=40, phases=[Phase.generate], report_multiple_bugs=False)
    with pytest.raises(AssertionError):
        run_state_machine_as_test(EdgeHistory, settings=no_shrinking)
