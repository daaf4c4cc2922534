"""The command `rrw walk`."""

import click

from rrw_cli import progress
from rrw_cli.cli.shared import define_command, max_memory_option, wait_option
lazy from rrw_cli.operations.walk import walk


@define_command("walk")
@click.option(
    "--walks",
    type=click.IntRange(min=1),
    default=10,
    show_default=True,
    help="Walks from each item.",
)
@click.option(
    "--seed", type=int, default=0, show_default=True, help="The same seed gives the same walks."
)
@max_memory_option
@wait_option
def run_walk(db: str, walks: int, seed: int, max_memory: str | None, wait: float) -> None:
    """Run the restricted random walks, replacing any that are stored.

    \b
      rrw walk
      rrw walk --walks 50 --seed 7
    """
    counts = walk(db, walks, seed, max_memory=max_memory, wait=wait).counts
    progress.log_info(
        f"Ran {counts.item_count * walks:,} walks ({walks} per item, seed {seed}) "
        f"with {counts.step_count:,} steps in all."
    )
