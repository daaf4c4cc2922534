"""The page of `rrw report`."""

import re
from html import unescape
from pathlib import Path

import pytest
from helpers import run_cli, write_lines


def make_loans(people, items, date):
    return [(f"{date}-{person}", person, item, date) for person in people for item in items]


def write_report(loans, *annotations, arguments=()):
    """Return the text of each section of the report on `loans`, by heading, and the page."""
    run_cli("build-graph", write_lines("log.csv", "basket,person,item,time", *loans))
    run_cli("walk")
    if annotations:
        run_cli("annotate", write_lines("titles.csv", "item,title,hidden", *annotations))
    return read_report(*arguments)


def read_report(*arguments):
    run_cli("report", "report.html", *arguments)
    page = Path("report.html").read_text()
    sections = re.findall(r"(?s)<h2>(.*?)</h2>(.*?)</section>", page)
    return {
        heading: " ".join(unescape(re.sub("<[^>]*>", " ", content)).split())
        for heading, content in sections
    }, page


LOANS = [
    *make_loans("abcdef", ["old1", "old2"], "2026-01-05"),
    *make_loans("abc", ["old1", "old2"], "2026-04-20"),
    *make_loans("g", ["new1", "new2"], "2026-01-06"),
    *make_loans("hijkl", ["new1", "new2"], "2026-04-20"),
    *make_loans("mn", ["rare1", "rare2"], "2026-04-20"),
    *make_loans("o", ["old1"], "2026-03-01"),
]


def test_months_have_their_row_counts_unless_below_the_threshold():
    growth = write_report(LOANS)[0]["Growth by month"]
    assert "Jan 2026 14 Feb 2026 under 3 Mar 2026 under 3 Apr 2026 20" in growth
    assert "taken 34 times" in growth


def test_coverage_counts_visible_items_with_a_public_list():
    sections, _ = write_report(LOANS, "rare2,,yes", "unused,Unique,")
    assert "4 of 6 items" in sections["Items with a list"]


def test_only_the_topic_that_gained_people_is_growing():
    growing = write_report(LOANS)[0]["Fastest growing topics"]
    assert "Before under 3 Lately 5 new1 new2" in growing
    assert "old" not in growing


def test_largest_topic_has_the_most_people():
    largest = write_report(LOANS)[0]["Largest topics"]
    assert re.findall(r"People (\d+) (\w+)", largest) == [("7", "old1"), ("6", "new1")]


def test_one_person_cannot_make_a_topic_grow():
    loans = make_loans("abc", ["x", "y"], "2026-01-05")
    for day in range(10, 30):
        loans += make_loans("z", ["x", "y"], f"2026-04-{day}")
    assert "No topic grew" in write_report(loans)[0]["Fastest growing topics"]


@pytest.mark.parametrize(("min_shared", "expected"), [(3, False), (2, True)])
def test_rare_pairs_appear_only_under_a_lower_threshold(min_shared, expected):
    _, page = write_report(LOANS, arguments=["--min-shared", min_shared])
    assert ("rare1" in page) == expected


def test_hidden_title_is_absent():
    assert "Secret" not in write_report(LOANS, "new1,Secret,yes")[1]


def test_titles_are_escaped():
    _, page = write_report(LOANS, "old1,<script>alert(1)</script>,")
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page


def test_lists_of_separate_groups_are_always_right():
    loans = []
    for group in "pqrs":
        people = [f"{group}{number}" for number in range(30)]
        loans += make_loans(people, [f"{group}1", f"{group}2"], "2026-01-05")
    quality = write_report(loans)[0]["How good the lists are"]
    rates = re.search(r"([\d.]+)% of the recommendations were right , against ([\d.]+)%", quality)
    assert float(rates[1]) == 100 > float(rates[2])


@pytest.mark.parametrize(
    "lines",
    [
        ("basket,item", "1,x", "1,y"),
        ("basket,item", *(f"{basket},{item}" for basket in range(20) for item in "xy")),
        ("a,b,weight", "x,y,5", "y,z,4"),
    ],
    ids=["no public pair", "no times", "edges"],
)
def test_report_on_partial_data_has_no_growing_topics(lines):
    form = "edges" if lines[0].startswith("a,") else "table"
    run_cli("build-graph", write_lines("log.csv", *lines), "--from", form)
    run_cli("walk")
    run_cli("report", "report.html")
    page = Path("report.html").read_text()
    assert "Largest topics" in page
    assert "Fastest growing" not in page


def test_file_of_another_type_is_not_overwritten():
    write_report(LOANS)
    run_cli("report", "log.csv", exit_code=2)
    assert Path("log.csv").read_text().startswith("basket,")


def test_page_names_the_figures_that_omit_anonymised_rows():
    loans = [
        *make_loans(range(60), ["x", "y"], "2026-01-05"),
        *make_loans(range(60), ["x", "y"], "2026-04-20"),
    ]
    assert "anonymised" not in write_report(loans)[1]
    run_cli("update", "--anonymise-before", "2026-02-01")
    sections, _ = read_report()
    headings = [heading for heading, text in sections.items() if "since 2026-02-01" in text]
    assert headings == ["How good the lists are", "Largest topics"]


def test_keyword_of_all_topics_names_none():
    write_report(LOANS)
    rows = ["old1,Fiction;Sea", "old2,Fiction;Sea", "new1,Fiction", "new2,Fiction"]
    run_cli("annotate", write_lines("keywords.csv", "item,keyword", *rows))
    assert re.findall("<h3[^>]*>(.*?)</h3>", read_report()[1])[:2] == ["Sea", "Like new1"]


@pytest.mark.parametrize(("column", "unit"), [("borrowernumber", "people"), ("order", "baskets")])
def test_baskets_of_a_person_column_are_called_people(column, unit):
    run_cli("build-graph", write_lines("log.csv", f"{column},item", "1,x", "1,y"))
    run_cli("walk")
    assert f"at least 3 {unit} share" in read_report()[1]
