"""The Python interface: one open database, whose methods are the operations."""

from rrw_cli.operations.annotate import annotate
from rrw_cli.operations.backup import backup
from rrw_cli.operations.build import build_graph
from rrw_cli.operations.cluster import cluster
from rrw_cli.operations.evaluate import (
    evaluate,
    evaluate_keywords,
    evaluate_levels,
    evaluate_new_items,
    evaluate_personal,
)
from rrw_cli.operations.export import (
    export_edges,
    export_graph,
    export_items,
    export_levels,
    export_walks,
)
from rrw_cli.operations.follow import follow
from rrw_cli.operations.keywords import keywords
from rrw_cli.operations.linkage import linkage
from rrw_cli.operations.matrix import to_scipy
from rrw_cli.operations.publish import publish
from rrw_cli.operations.rebuild import rebuild
from rrw_cli.operations.recommend import recommend
from rrw_cli.operations.report import report
from rrw_cli.operations.search import search
from rrw_cli.operations.stability import stability
from rrw_cli.operations.status import status
from rrw_cli.operations.truth import evaluate_truth
from rrw_cli.operations.undo import undo
from rrw_cli.operations.update import update
from rrw_cli.operations.verify import verify
from rrw_cli.operations.walk import walk
from rrw_cli.store.connection import Connection


class Database(Connection):
    """A database directory that stays open between calls.

    Each method is the function of the same name in `rrw_cli.operations`, with this object as its
    `db`. Every call sees the latest commit, also that of another process. Threads may share the
    object: their queries run concurrently, and their writes one after another.

        with Database("shop.db") as database:
            database.build_graph(orders)
            database.walk()
            frame = database.recommend([819927], n=5).to_pandas()

    Args:
        path: The database directory. `build_graph` creates it.
    """

    build_graph = build_graph
    walk = walk
    update = update
    follow = follow
    annotate = annotate
    undo = undo
    rebuild = rebuild

    recommend = recommend
    cluster = cluster
    keywords = keywords
    search = search
    evaluate = evaluate
    evaluate_keywords = evaluate_keywords
    evaluate_levels = evaluate_levels
    evaluate_new_items = evaluate_new_items
    evaluate_personal = evaluate_personal
    evaluate_truth = evaluate_truth
    stability = stability

    export_edges = export_edges
    export_graph = export_graph
    export_items = export_items
    export_levels = export_levels
    export_walks = export_walks
    linkage = linkage
    to_scipy = to_scipy
    publish = publish
    report = report

    status = status
    verify = verify
    backup = backup
