"""Write `koha/`: the synthetic library as a MARC export and circulation reports by barcode."""

import csv
import random
from datetime import datetime, timedelta
from pathlib import Path

from make_library import OUTPUT_DIRECTORY as LIBRARY_DIRECTORY
from make_library import WEEK_COUNT, Book, list_books
from pymarc import Field, Indicators, Record, Subfield

OUTPUT_DIRECTORY = Path(__file__).parent / "koha"
COPIES_PER_TITLE = 2
REPORT_HEADER = ("datetime", "type", "borrowernumber", "barcode")


def format_barcode(biblionumber: int, copy_index: int) -> str:
    """Return the barcode of one copy of a title."""
    return f"3901{biblionumber:04}{copy_index:02}"


def make_field(tag: str, **subfields: str) -> Field:
    """Return a data field with blank indicators."""
    return Field(tag, Indicators(" ", " "), [Subfield(*item) for item in subfields.items()])


def build_record(book: Book) -> Record:
    """Return the MARC 21 record of `book`, with its copies in Koha's field 952."""
    biblionumber = int(book.item_id.removeprefix("b"))
    audience = "j" if book.subject == "Children's stories" else " "
    record = Record(force_utf8=True, leader="00000nam a2200000 a 4500")
    record.add_field(
        Field("008", data=f"{'260105':22}{audience:13}eng d"),
        make_field("100", a=book.author),
        make_field("245", a=book.title),
        make_field("650", a=book.subject),
    )
    for copy_index in range(COPIES_PER_TITLE):
        record.add_field(make_field("952", p=format_barcode(biblionumber, copy_index)))
    record.add_field(make_field("999", c=str(biblionumber)))
    return record


def build_report_rows(week: int, rng: random.Random) -> list[tuple[str, ...]]:
    """Return the loans of the library's `week`, and a return on the next day for some of them."""
    rows = []
    with open(LIBRARY_DIRECTORY / f"week-{week}.csv", encoding="utf-8") as file:
        for loan in csv.DictReader(file):
            time = datetime.fromisoformat(loan["time"])
            patron = str(1000 + int(loan["basket"].removeprefix("p")))
            biblionumber = int(loan["item"].removeprefix("b"))
            barcode = format_barcode(biblionumber, rng.randrange(COPIES_PER_TITLE))
            rows.append((str(time), "issue", patron, barcode))
            if rng.random() < 0.1:
                rows.append((str(time + timedelta(days=1)), "return", patron, barcode))
    return sorted(rows)


def main() -> None:
    """Write the catalogue and one report for each week."""
    OUTPUT_DIRECTORY.mkdir(exist_ok=True)
    records = b"".join(build_record(book).as_marc() for book in list_books())
    (OUTPUT_DIRECTORY / "catalogue.mrc").write_bytes(records)
    rng = random.Random(2007)
    for week in range(1, WEEK_COUNT + 1):
        with open(OUTPUT_DIRECTORY / f"loans-{week}.csv", "w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerows([REPORT_HEADER, *build_report_rows(week, rng)])


if __name__ == "__main__":
    main()
