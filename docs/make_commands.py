"""Print docs/commands.md, generated from the help of each command. Run it with `make docs`."""

import click

from rrw_cli.cli.main import COMMANDS, root_command

HELP_WIDTH = 100


def main() -> None:
    """Print the page, with one section for each command."""
    print("# Commands\n\nThe `--help` of each command. [usage.md](usage.md) has what they share.")
    root_context = click.Context(
        root_command, info_name="rrw", terminal_width=HELP_WIDTH, max_content_width=HELP_WIDTH
    )
    for name in COMMANDS:
        command = root_command.get_command(root_context, name)
        help_text = command.get_help(click.Context(command, root_context, name))
        print(f"\n## {name}\n\n```text\n{help_text}\n```")


if __name__ == "__main__":
    main()
