"""The evaluation operations, which measure quality on a database's data without changing it."""

from rrw_cli.errors import UsageError
from rrw_cli.evaluation.metrics import DEFAULT_MAX_KEYWORD_FREQUENCY
from rrw_cli.messages import Parameter
from rrw_cli.operations.arguments import validate_arguments
from rrw_cli.operations.result import Result
from rrw_cli.recommendations.options import DEFAULT_NOVELTY, RecommendationOptions
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.snapshot import open_snapshot
from rrw_cli.walks.levels import DEFAULT_MEASURE, Measure
lazy from rrw_cli.evaluation.holdout import HoldoutOptions
lazy from rrw_cli.evaluation.keyword_curves import compute_keyword_curves
lazy from rrw_cli.evaluation.level_curves import compute_level_curves
lazy from rrw_cli.evaluation.loading import load_keyword_proposer
lazy from rrw_cli.evaluation.personal import compare_history_rankings, compare_new_item_rankings
lazy from rrw_cli.evaluation.rankings import compare_rankings, load_ranking_data
lazy from rrw_cli.keywords.options import KeywordOptions
lazy from rrw_cli.publishing.held_out_lists import compute_threshold_lists
lazy from rrw_cli.publishing.threshold import resolve_threshold


@validate_arguments
def evaluate(
    db: DatabaseReference,
    n: int = 10,
    *,
    holdout: float | None = None,
    seed: int = 0,
    split_at: str | None = None,
    novelty: float = DEFAULT_NOVELTY,
    common: float = DEFAULT_MAX_KEYWORD_FREQUENCY,
    min_shared: int | None = None,
) -> Result:
    """Compare the recommendation rankings on held-out baskets.

    Args:
        db: The database.
        n: The length of each item's list.
        holdout: The fraction of the baskets to hold out at random. The default is 0.2.
        seed: The seed that selects the held-out baskets.
        split_at: An ISO 8601 date or time. All pairs from then on are held out, instead of a
            random fraction.
        novelty: The novelty of the blend, as in `recommend`.
        common: Keywords on more than this fraction of the items are ignored.
        min_shared: The privacy threshold of the rankings `staff` and `public`, by default 3.

    Returns:
        A row for each `measure` and `ranking`: the `value` with its 95% confidence interval, and
        the `gap`, which is the value minus that of the blend, with its interval.
    """
    options = RecommendationOptions(n, novelty=novelty)
    if holdout is not None and split_at is not None:
        raise UsageError(t"give {Parameter('holdout')} or {Parameter('split_at')}, not both")
    _validate_fractions(holdout, common)
    with open_snapshot(db) as snapshot:
        data = load_ranking_data(snapshot, options, HoldoutOptions(holdout, seed, split_at), common)
        threshold = resolve_threshold(snapshot.metadata, min_shared)
    other_lists = {}
    if data.held_out_baskets is not None:
        other_lists = compute_threshold_lists(data.recommender, n, threshold)
    elif min_shared is not None:
        raise UsageError(t"this database holds edges, so {Parameter('min_shared')} does not apply")
    return Result.from_columns(compare_rankings(data, options, other_lists))


@validate_arguments
def evaluate_levels(
    db: DatabaseReference, *, common: float = DEFAULT_MAX_KEYWORD_FREQUENCY
) -> Result:
    """Measure the topical precision of the items' contexts as the cutoff varies.

    Args:
        db: The database.
        common: Keywords on more than this fraction of the items are ignored.

    Returns:
        A row for each `measure` and `level`: the number of `items` that have a context, the total
        number of `members`, and their `precision` with its 95% confidence interval.
    """
    _validate_fractions(None, common)
    with open_snapshot(db) as snapshot:
        proposer = load_keyword_proposer(snapshot, common)
    return Result.from_columns(compute_level_curves(proposer))


@validate_arguments
def evaluate_keywords(
    db: DatabaseReference,
    n: int = 5,
    *,
    holdout: float | None = None,
    seed: int = 0,
    level: float | None = None,
    measure: Measure = DEFAULT_MEASURE,
    common: float = DEFAULT_MAX_KEYWORD_FREQUENCY,
) -> Result:
    """Hide the keywords of some items, and measure the precision of the proposals for them.

    Args:
        db: The database.
        n: The maximum number of proposals for each item.
        holdout: The fraction of the items whose keywords are hidden. The default is one third.
        seed: The seed that selects those items.
        level: The cutoff of the contexts, as in `keywords`.
        measure: The level measure.
        common: Keywords on more than this fraction of the items are ignored.

    Returns:
        A row for each `significance` and `threshold`: the number of `items` that get a proposal,
        the number of proposed `keywords`, and their `precision` with its 95% confidence interval.
        The significance `cosine` is a baseline: an unweighted vote of the 20 nearest neighbours.
    """
    options = KeywordOptions(n, level=level, measure=measure)
    _validate_fractions(holdout, common)
    with open_snapshot(db) as snapshot:
        proposer = load_keyword_proposer(snapshot, common)
    return Result.from_columns(compute_keyword_curves(proposer, options, holdout, seed))


@validate_arguments
def evaluate_personal(
    db: DatabaseReference,
    n: int = 10,
    *,
    next: bool = False,
    repeats: bool = False,
    seed: int = 0,
    split_at: str | None = None,
    novelty: float = DEFAULT_NOVELTY,
) -> Result:
    """Measure the lists for histories, beside item kNN and popularity.

    Args:
        db: The database.
        n: The length of each list.
        next: Measure what comes next. The database needs times, but need not be `ordered`.
        repeats: Whether a history's own items are listed, and count as targets.
        seed: The seed of the random choices.
        split_at: An ISO 8601 date or time. Each basket's items from then on are held out, instead
            of one item: a random one, or with `next` the last.
        novelty: As in `recommend`.

    Returns:
        The columns of `evaluate`, for the measures `recall` and `ndcg`. `gap` is the difference
        from the first ranking.
    """
    options = RecommendationOptions(n, novelty=novelty, repeats=repeats)
    holdout = HoldoutOptions(seed=seed, split_at=split_at)
    with open_snapshot(db) as snapshot:
        columns = compare_history_rankings(snapshot, options, holdout, next_items=next)
    return Result.from_columns(columns)


@validate_arguments
def evaluate_new_items(
    db: DatabaseReference, n: int = 10, *, holdout: float | None = None, seed: int = 0
) -> Result:
    """Hide the baskets of some items, and measure the lists that their annotations give them.

    Args:
        db: The database.
        n: The length of each list, and the number of nearest neighbours that it should find.
        holdout: The fraction of the annotated items whose baskets are hidden. The default is 0.1.
        seed: The seed that selects those items.

    Returns:
        The columns of `evaluate_personal`.
    """
    options = RecommendationOptions(n)
    _validate_fractions(holdout, DEFAULT_MAX_KEYWORD_FREQUENCY)
    with open_snapshot(db) as snapshot:
        columns = compare_new_item_rankings(snapshot, options, HoldoutOptions(holdout, seed))
    return Result.from_columns(columns)


def _validate_fractions(holdout: float | None, common: float) -> None:
    if holdout is not None and not 0 < holdout < 1:
        raise UsageError(t"{Parameter('holdout')} must be above 0 and below 1, not {holdout}")
    if not 0 < common <= 1:
        raise UsageError(t"{Parameter('common')} must be above 0 and at most 1, not {common}")
