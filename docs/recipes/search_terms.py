"""Suggest terms that broaden or narrow a search, from a log with one query on each line.

python search_terms.py build queries.txt
python search_terms.py suggest TERM...
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from rrw_cli import Database, InputOptions, RrwError

DATABASE_PATH = "terms.db"
STOP_WORDS = {"a", "an", "and", "for", "in", "of", "on", "or", "the", "to", "with"}
MIN_SHARED_QUERIES = 3
"""A rarer pair is chance, and might reveal one person's search."""
MAX_SUGGESTIONS = 5


def split_terms(query: str) -> list[str]:
    """Return the words of `query` in lower case, without stop words."""
    return [term for term in re.findall(r"\w+", query.casefold()) if term not in STOP_WORDS]


def build_database(database: Database, log_path: str) -> None:
    """Store each line of the file `log_path` as a basket of terms."""
    queries = Path(log_path).read_text(errors="replace").splitlines()
    baskets = [terms for terms in map(split_terms, queries) if terms]
    database.build_graph(baskets, InputOptions(literal_ids=True), force=True)
    database.walk()


def suggest_terms(database: Database, query: str) -> Iterator[tuple[str, str, str]]:
    """Yield the term, `broader` or `narrower`, and a related term for each term of `query`."""
    terms = split_terms(query)
    items = database.export_items().to_arrow()
    query_counts = dict(zip(items["item"].to_pylist(), items["baskets"].to_pylist(), strict=True))
    for term in filter(query_counts.__contains__, terms):
        rows = database.recommend([term], n=50, min_shared=MIN_SHARED_QUERIES)
        related = [row["related"] for row in rows if row["related"] not in terms]
        broader = [other for other in related if query_counts[other] > query_counts[term]]
        narrower = [other for other in related if query_counts[other] <= query_counts[term]]
        for direction, others in ("broader", broader), ("narrower", narrower):
            yield from ((term, direction, other) for other in others[:MAX_SUGGESTIONS])


def main(arguments: list[str]) -> None:
    """Run the command in `arguments`."""
    with Database(DATABASE_PATH) as database:
        match arguments:
            case ["build", log_path]:
                build_database(database, log_path)
            case ["suggest", *words] if words:
                for suggestion in suggest_terms(database, " ".join(words)):
                    print(*suggestion, sep="\t")
            case _:
                sys.exit(__doc__)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (RrwError, OSError) as error:
        sys.exit(str(error))
