"""Loading of the items and the keywords that serve as ground truth."""

import numpy as np

from rrw_cli import progress
from rrw_cli.errors import InputError
from rrw_cli.items.vocabulary import Vocabulary, build_vocabulary
from rrw_cli.messages import Operation, Parameter
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.memory import GraphView
from rrw_cli.views.stored import StoredGraphView
lazy from rrw_cli.keywords.proposer import KeywordProposer, require_keywords


def load_nonempty_view(snapshot: Snapshot) -> StoredGraphView:
    """Return the view of `snapshot`, or raise an error if it has no walks or no items."""
    snapshot.require_walks()
    if not snapshot.metadata.counts.item_count:
        raise InputError(
            t"the database has no items to evaluate; add some with {Operation('update')}"
        )
    return StoredGraphView(snapshot)


def warn_anonymised_rows(view: StoredGraphView) -> None:
    """Warn that a split of the baskets of `view` omits its kept sums, or fail if that is all."""
    counts = view.snapshot.metadata.counts
    if counts.anonymised_pair_count and not counts.pair_count:
        raise InputError(
            t"all pairs are anonymised, so none can be held out. Evaluate after an "
            t"{Operation('update')} has added some."
        )
    if counts.anonymised_pair_count:
        progress.log_warning(
            f"held-out figures use only the {counts.pair_count:,} stored pairs. The "
            f"{counts.anonymised_pair_count:,} anonymised ones cannot be split."
        )


def load_specific_keywords(view: GraphView, max_frequency: float) -> Vocabulary:
    """Return the keywords that are on at most the fraction `max_frequency` of `view`'s items."""
    words, keywords = build_vocabulary(view.get_annotation("keyword"))
    item_counts = np.bincount(keywords["keyword"])
    is_specific = item_counts[keywords["keyword"]] <= max_frequency * len(keywords)
    if keywords.entry_count and not is_specific.any():
        progress.log_warning(
            t"Every keyword is on over {max_frequency:.0%} of the items; "
            t"try {Parameter('common', 1)}."
        )
    return Vocabulary(words, keywords.filter_entries(is_specific))


def load_keyword_proposer(snapshot: Snapshot, max_frequency: float) -> KeywordProposer:
    """Return a proposer that remains usable after the snapshot has closed.

    Args:
        snapshot: A database with walks and keywords.
        max_frequency: Keywords on more than this fraction of the items are ignored.
    """
    view = load_nonempty_view(snapshot)
    require_keywords(snapshot)
    proposer = KeywordProposer(view, load_specific_keywords(view, max_frequency))
    proposer.load_walks()
    if not proposer.has_keywords.any():
        raise InputError(t"no item has a keyword to evaluate with; increase {Parameter('common')}")
    return proposer
