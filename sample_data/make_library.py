"""Write the synthetic library in `library/`. The books are real; the patrons and loans are not."""

import csv
import random
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote_plus

TITLES_BY_SUBJECT = {
    "Detective fiction": {
        "Arthur Conan Doyle": "A Study in Scarlet|The Sign of the Four"
        "|The Hound of the Baskervilles|The Adventures of Sherlock Holmes|The Valley of Fear",
        "Wilkie Collins": "The Moonstone|The Woman in White",
        "G. K. Chesterton": "The Innocence of Father Brown|The Wisdom of Father Brown",
        "Edgar Allan Poe": "The Murders in the Rue Morgue|The Purloined Letter",
        "Gaston Leroux": "The Mystery of the Yellow Room",
    },
    "Science fiction": {
        "H. G. Wells": "The Time Machine|The War of the Worlds|The Invisible Man"
        "|The Island of Doctor Moreau|The First Men in the Moon",
        "Jules Verne": "From the Earth to the Moon|Journey to the Centre of the Earth"
        "|Twenty Thousand Leagues Under the Seas",
        "Edwin A. Abbott": "Flatland",
        "Karel Čapek": "R.U.R.",
        "Edward Bellamy": "Looking Backward",
        "Edgar Rice Burroughs": "A Princess of Mars",
    },
    "Courtship": {
        "Jane Austen": "Pride and Prejudice|Emma|Persuasion|Sense and Sensibility|Mansfield Park",
        "Charlotte Brontë": "Jane Eyre|Villette",
        "Elizabeth Gaskell": "North and South|Wives and Daughters",
        "George Eliot": "Middlemarch",
        "Thomas Hardy": "Far from the Madding Crowd",
        "Frances Burney": "Evelina",
    },
    "Sea stories": {
        "Herman Melville": "Moby-Dick|Typee|White-Jacket",
        "Joseph Conrad": "Lord Jim|Typhoon|The Shadow-Line",
        "Robert Louis Stevenson": "Treasure Island|Kidnapped",
        "Jack London": "The Sea-Wolf",
        "Rudyard Kipling": "Captains Courageous",
        "Daniel Defoe": "Robinson Crusoe",
        "Joshua Slocum": "Sailing Alone Around the World",
    },
    "Horror": {
        "Bram Stoker": "Dracula|The Jewel of Seven Stars",
        "Mary Shelley": "Frankenstein",
        "Sheridan Le Fanu": "Carmilla|Uncle Silas",
        "Henry James": "The Turn of the Screw",
        "Horace Walpole": "The Castle of Otranto",
        "Ann Radcliffe": "The Mysteries of Udolpho",
        "M. R. James": "Ghost Stories of an Antiquary",
        "Arthur Machen": "The Great God Pan",
        "Oscar Wilde": "The Picture of Dorian Gray",
        "Matthew Lewis": "The Monk",
    },
    "Children's stories": {
        "Lewis Carroll": "Alice's Adventures in Wonderland|Through the Looking-Glass",
        "Frances Hodgson Burnett": "The Secret Garden|A Little Princess",
        "E. Nesbit": "The Railway Children|Five Children and It",
        "Kenneth Grahame": "The Wind in the Willows",
        "L. Frank Baum": "The Wonderful Wizard of Oz",
        "L. M. Montgomery": "Anne of Green Gables",
        "Johanna Spyri": "Heidi",
        "Anna Sewell": "Black Beauty",
        "Carlo Collodi": "The Adventures of Pinocchio",
    },
    "Philosophy": {
        "Plato": "The Republic|Symposium",
        "Aristotle": "Nicomachean Ethics",
        "Marcus Aurelius": "Meditations",
        "René Descartes": "Discourse on the Method",
        "David Hume": "A Treatise of Human Nature",
        "Immanuel Kant": "Critique of Pure Reason",
        "John Stuart Mill": "On Liberty|Utilitarianism",
        "Thomas Hobbes": "Leviathan",
        "Friedrich Nietzsche": "Beyond Good and Evil",
        "Baruch Spinoza": "Ethics",
    },
    "Natural science": {
        "Charles Darwin": "On the Origin of Species|The Voyage of the Beagle|The Descent of Man",
        "Alfred Russel Wallace": "The Malay Archipelago",
        "Michael Faraday": "The Chemical History of a Candle",
        "Isaac Newton": "Opticks",
        "Robert Hooke": "Micrographia",
        "Charles Lyell": "Principles of Geology",
        "Gilbert White": "The Natural History of Selborne",
        "Alexander von Humboldt": "Cosmos",
        "Jean-Henri Fabre": "The Life of the Spider",
        "Mary Somerville": "On the Connexion of the Physical Sciences",
    },
}
OUTPUT_DIRECTORY = Path(__file__).parent / "library"
FIRST_MONDAY = datetime(2026, 1, 5)
WEEK_COUNT = 6
PATRON_COUNT = 500
PATRONS_PER_WEEK = 180
INITIAL_BOOK_COUNT = 92
"""The remaining books are first lent in the last week."""

type Row = tuple[str, ...]


class Book(NamedTuple):
    """One item of the catalogue."""

    item_id: str
    subject: str
    author: str
    title: str


def list_books() -> list[Book]:
    """Return the books of `TITLES_BY_SUBJECT`, with consecutive ids."""
    books = []
    for subject, titles_by_author in TITLES_BY_SUBJECT.items():
        for author, titles in titles_by_author.items():
            for title in titles.split("|"):
                books.append(Book(f"b{len(books) + 1:03}", subject, author, title))
    return books


def build_catalogue_rows(books: list[Book]) -> list[Row]:
    """Return (item, title, url, keyword) for each of `books`."""
    rows = []
    for index, book in enumerate(books):
        url = "https://www.gutenberg.org/ebooks/search/?query=" + quote_plus(book.title)
        keyword = "" if index % 6 == 5 else book.subject  # Left for `rrw keywords` to propose.
        rows.append((book.item_id, f"{book.title} / {book.author}", url, keyword))
    return rows


def generate_preferences(books: list[Book], rng: random.Random) -> list[list[float]]:
    """Return the sampling weight of each of `books` for each patron."""
    popularities = [rng.lognormvariate(0, 0.6) for _ in books]
    preferences = []
    for favourite in rng.choices(books, k=PATRON_COUNT):
        second_subject = rng.choice(list(TITLES_BY_SUBJECT))
        weights = []
        for book, popularity in zip(books, popularities, strict=True):
            affinity = 1 + 6 * (book.subject == second_subject)
            affinity += 40 * (book.subject == favourite.subject)
            affinity += 40 * (book.author == favourite.author)
            weights.append(popularity * affinity)
        preferences.append(weights)
    return preferences


def generate_loans(
    week_index: int, books: list[Book], preferences: list[list[float]], rng: random.Random
) -> list[Row]:
    """Return one week's (time, basket, item) rows, sorted by time.

    Args:
        week_index: The number of weeks since `FIRST_MONDAY`.
        books: The books that can be lent, which are a prefix of all books.
        preferences: The result of `generate_preferences` for all books.
        rng: The source of randomness.
    """
    loans = []
    for patron in rng.sample(range(PATRON_COUNT), PATRONS_PER_WEEK):
        offset = timedelta(
            weeks=week_index, days=rng.randrange(6), minutes=rng.randrange(540, 1140)
        )
        time = (FIRST_MONDAY + offset).isoformat(" ", "minutes")
        for book in rng.choices(books, preferences[patron][: len(books)], k=rng.randint(1, 4)):
            loans.append((time, f"p{patron:03}", book.item_id))
    return sorted(loans)


def write_csv(filename: str, header: Row, rows: list[Row]) -> None:
    """Write `header` and `rows` to `filename` in `OUTPUT_DIRECTORY`."""
    with open(OUTPUT_DIRECTORY / filename, "w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def main() -> None:
    """Write the catalogue and one file of loans for each week."""
    rng = random.Random(2007)
    books = list_books()
    write_csv("catalogue.csv", ("item", "title", "url", "keyword"), build_catalogue_rows(books))
    preferences = generate_preferences(books, rng)
    for week_index in range(WEEK_COUNT):
        available_books = books if week_index == WEEK_COUNT - 1 else books[:INITIAL_BOOK_COUNT]
        loans = generate_loans(week_index, available_books, preferences, rng)
        write_csv(f"week-{week_index + 1}.csv", ("time", "basket", "item"), loans)


if __name__ == "__main__":
    main()
