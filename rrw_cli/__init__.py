"""Clusters, recommendations and keywords from baskets, by incremental restricted random walks."""

lazy from rrw_cli.database import Database
lazy from rrw_cli.errors import RrwError
lazy from rrw_cli.inputs.options import InputOptions
lazy from rrw_cli.operations.request import Batch
lazy from rrw_cli.operations.result import Result

__all__ = ["Batch", "Database", "InputOptions", "Result", "RrwError"]
