"""The number of rows in each calendar month."""

from collections import Counter

import numpy as np

from rrw_cli.graph.baskets import compute_periods
from rrw_cli.store.schema import BASKETS
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.anonymised import read_anonymised_rows_by_month


def count_rows_by_month(snapshot: Snapshot) -> dict[str, int]:
    """Return the number of (basket, item) rows by UTC month, such as `2026-01`, ascending.

    Anonymised rows are included. A month without rows is absent, and a database without times has
    no months.
    """
    if not snapshot.metadata.graph.has_times:
        return {}
    times = snapshot.read_rows(BASKETS, snapshot.read_keys(BASKETS), ["time"])["time"]
    totals: Counter[str] = Counter()
    for months, counts in (
        read_anonymised_rows_by_month(snapshot),
        np.unique(compute_periods(times, "month"), return_counts=True),
    ):
        names = map(str, months.astype("datetime64[M]"))
        totals.update(dict(zip(names, counts.tolist(), strict=True)))
    return dict(sorted(totals.items()))
