"""The script `rrw.js`, which embeds a recommendation list in another site's page."""

from importlib.resources import files
from typing import Literal

SNIPPET_FILENAME = "rrw.js"


def render_snippet(source: Literal["service", "files"], max_list_length: int) -> bytes:
    """Return the script, configured to fetch its lists from `source`.

    Args:
        source: `service` for the JSON API, or `files` for the shards in the script's directory.
        max_list_length: The maximum number of entries that `source` supplies.
    """
    template = files("rrw_cli.publishing").joinpath(SNIPPET_FILENAME).read_bytes()
    script = template.replace(b"$SOURCE", source.encode())
    return script.replace(b"$MAX_LIST_LENGTH", str(max_list_length).encode())
