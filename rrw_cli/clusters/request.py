"""A request for clusters, validated before any input or database is read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from rrw_cli.clusters.options import ClusteringOptions
from rrw_cli.errors import UsageError
from rrw_cli.messages import Parameter
lazy from rrw_cli.inputs.sources import Source
lazy from rrw_cli.output.figure import validate_plot_path

type View = Literal["members", "describe", "summary", "changes", "memberships", "bridges"]

VIEWS: tuple[View, ...] = get_args(View.__value__)


@dataclass(frozen=True, eq=False)
class ClusterRequest:
    """The clustering to compute and the output to produce.

    Attributes:
        options: The clustering method and its parameters.
        item_ids: The items whose clusters are returned, or None for all items.
        view: The table to return.
        since: A previous result to continue from.
        plot_path: The file to write a plot to.
    """

    options: ClusteringOptions
    item_ids: list[str] | None
    view: View
    since: Source | None
    plot_path: Path | None

    def __post_init__(self) -> None:
        if self.view not in VIEWS:
            raise UsageError(f"{self.view!r} is not a view; choose from {', '.join(VIEWS)}")
        self._validate_method()
        self._validate_view()
        if self.plot_path is not None:
            validate_plot_path(self.plot_path)

    @property
    def is_item_lookup(self) -> bool:
        """Whether the request is only for the members of some items' clusters."""
        has_extras = self.since is not None or self.plot_path is not None
        return self.item_ids is not None and self.view == "members" and not has_extras

    def _validate_method(self) -> None:
        """Reject the outputs that the method cannot produce."""
        summary = Parameter("view", "summary")
        describe = Parameter("view", "describe")
        needs_disjoint_clusters = (
            self.view != "members" or self.since is not None or self.plot_path is not None
        )
        if self.options.method == "context" and self.view in {"memberships", "bridges"}:
            raise UsageError(
                t"{Parameter('view', self.view)} needs disjoint clusters, but contexts overlap; "
                t"omit {Parameter('method')}"
            )
        if self.options.method == "context" and needs_disjoint_clusters:
            raise UsageError(
                t"context clusters overlap, so {Parameter('since')}, {summary}, {describe} "
                t"and {Parameter('plot')} do not apply"
            )
        if self.options.method == "groups" and self.view == "summary":
            raise UsageError(
                t"groups have no levels to summarise; omit {Parameter('method')}, or use {describe}"
            )

    def _validate_view(self) -> None:
        """Reject a view that conflicts with `since` or `item_ids`."""
        view = Parameter("view", self.view)
        since = Parameter("since")
        if self.view == "changes" and self.since is None:
            raise UsageError(t"{view} needs {since}, the previous result to compare with")
        if self.view == "summary" and self.since is not None:
            raise UsageError(t"{view} does not depend on previous clusters; omit {since}")
        if self.view in {"summary", "changes"} and self.item_ids is not None:
            raise UsageError(t"{view} covers all items; omit {Parameter('items')}")
