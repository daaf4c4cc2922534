"""The command `rrw verify`."""

from rrw_cli import progress
from rrw_cli.cli.shared import define_command, max_memory_option
from rrw_cli.operations.verify import verify


@define_command("verify")
@max_memory_option
def run_verify(db: str, max_memory: str | None) -> None:
    """Check every record, recount the edges and replay the walks. Exits with 3 on damage.

    It changes nothing, and takes about the time of a build and a walk.

    \b
      rrw verify || rrw rebuild
    """
    check_names = verify(db, max_memory=max_memory)
    progress.log_info(f"The database is sound. Checked: {', '.join(check_names)}.")
