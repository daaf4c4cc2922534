"""No response and no published file depends on a rare pair or a hidden item."""

import csv
from collections import Counter, defaultdict
from contextlib import chdir
from itertools import combinations, permutations
from pathlib import Path

import pytest
from helpers import run_cli, write_lines
from web_helpers import (
    ITEM_ROUTES,
    LOAN_PATHS,
    build_database,
    build_sample_database,
    read_files,
    read_published_lists,
    run_server,
    write_csv,
)

BOOK_IDS = [f"b{index:03}" for index in range(1, 97)]


def read_sample_baskets():
    baskets = defaultdict(set)
    for path in LOAN_PATHS:
        for row in csv.DictReader(path.read_text().splitlines()):
            baskets[row["basket"]].add(row["item"])
    return baskets


def count_sample_pairs():
    """Return the number of sample baskets that contain each ordered pair."""
    baskets = read_sample_baskets().values()
    return Counter(pair for basket in baskets for pair in permutations(basket, 2))


def find_public_pairs(min_shared):
    pairs = {pair for pair, count in count_sample_pairs().items() if count >= min_shared}
    assert 0 < len({item for item, _ in pairs}) < len(BOOK_IDS)
    return pairs


def collect_public_output(output_directory):
    """Return the published files of `rrw.db`, and its responses to requests on every route."""
    run_cli("publish", output_directory)
    items = BOOK_IDS[::3]
    requests = [(route, {"item": item}) for item in [*items, "secret"] for route in ITEM_ROUTES]
    requests += [("recommend", {"item": item, "level": 0.5}) for item in items]
    requests += [("recommend", {"item": "b027"})]
    requests += [("recommend", {"item": BOOK_IDS[:3]}), ("health", {})]
    requests += [("search", {"q": text, "n": 100}) for text in ("b0", "secret")]
    with run_server() as client:
        responses = [client.send_request(f"/api/{route}", **query) for route, query in requests]
    assert responses[0].status == 200
    statuses_and_bodies = [(response.status, response.body) for response in responses]
    return read_files(output_directory), statuses_and_bodies


def build_edge_database(weighted_edges, *options):
    edges_path = write_csv("edges.csv", "a,b,weight", weighted_edges)
    run_cli("build-graph", edges_path, "--from", "edges", *options)
    run_cli("walk")


@pytest.fixture(scope="module")
def sample_db(tmp_path_factory):
    db = tmp_path_factory.mktemp("sample") / "rrw.db"
    return build_sample_database(db, walk_options=["--walks", 4, "--seed", 7])


@pytest.mark.parametrize("min_shared", [3, 5], scope="class")
class TestThreshold:
    @pytest.fixture(scope="class")
    @classmethod
    def published_lists(cls, sample_db, min_shared, tmp_path_factory):
        site = tmp_path_factory.mktemp("site")
        run_cli("publish", site, "--min-shared", min_shared, "-n", 100, "--db", sample_db)
        return read_published_lists(site, only_pairs=True)

    @pytest.fixture(scope="class")
    @classmethod
    def client(cls, sample_db, min_shared):
        with run_server(sample_db, min_shared=min_shared) as client:
            yield client

    def test_published_pairs_are_the_public_pairs(self, published_lists, min_shared):
        pairs = {
            (item, related) for item, entries in published_lists.items() for related in entries
        }
        assert pairs == find_public_pairs(min_shared)

    def test_search_finds_every_titled_item(self, client):
        assert sorted(client.fetch_ids("search", q="b0", n=100)) == BOOK_IDS

    @pytest.mark.parametrize(("route", "query"), [("cluster", {}), ("recommend", {"level": 0})])
    def test_responses_contain_only_public_pairs(self, client, min_shared, route, query):
        public_pairs = find_public_pairs(min_shared)
        for item in {item for item, _ in public_pairs}:
            related_items = client.fetch_ids(route, item=item, **query)
            assert {(item, related) for related in related_items} <= public_pairs

    def test_served_lists_equal_published_lists(self, client, published_lists):
        for item, expected in published_lists.items():
            assert client.fetch_ids("recommend", item=item, n=100) == expected


class TestEquivalenceToDatabaseOfPublicEdges:
    ITEMS = ("b003", "b026", "b031")

    @pytest.fixture(scope="class")
    @classmethod
    def client(cls, sample_db):
        with run_server(sample_db) as client:
            yield client

    @pytest.fixture(scope="class")
    @classmethod
    def query_reference(cls, tmp_path_factory):
        """A function that returns a command's rows for the database of the public edges."""
        directory = tmp_path_factory.mktemp("reference")
        pair_counts = count_sample_pairs()
        edges = [(a, b, count) for (a, b), count in pair_counts.items() if a < b and count >= 3]
        db = build_sample_database(
            directory / "rrw.db",
            write_csv(directory / "edges.csv", "a,b,weight", edges),
            "--from=edges",
            walk_options=["--walks", 4, "--seed", 7],
        )
        return lambda *arguments: run_cli(*arguments, "--db", db).rows

    @pytest.fixture
    def recommend_reference(self, query_reference):
        """A function that returns the ids that `rrw recommend` lists for that database."""
        return lambda *arguments: [
            row[2]
            for row in query_reference("recommend", *arguments, "--min-shared", 3, "--novelty", 0.4)
        ]

    @pytest.mark.parametrize("item", ITEMS)
    def test_list_is_equal(self, client, recommend_reference, item):
        assert client.fetch_ids("recommend", item=item) == recommend_reference(item)

    @pytest.mark.parametrize("item", ITEMS)
    def test_list_with_cutoff_is_equal(self, client, recommend_reference, item):
        expected = recommend_reference(item, "--level", 0.6)
        assert client.fetch_ids("recommend", item=item, level="3/5") == expected

    def test_combined_list_is_equal(self, client, recommend_reference):
        basket = ["b003", "b026"]
        expected = recommend_reference(*basket, "--together")
        assert client.fetch_ids("recommend", item=basket) == expected

    @pytest.mark.parametrize("item", ITEMS)
    def test_adjacent_cluster_members_are_equal(
        self, client, query_reference, recommend_reference, item
    ):
        members = {row[1] for row in query_reference("cluster", item)}
        neighbours = set(recommend_reference(item, "-n", 100))
        assert client.fetch_ids("cluster", item=item) == sorted(members & neighbours)

    @pytest.mark.parametrize("item", ITEMS)
    def test_high_scoring_keywords_are_equal(self, client, query_reference, item):
        scores = {row[2]: float(row[3]) for row in query_reference("keywords", item)}
        expected = [word for word, score in scores.items() if score >= max(scores.values()) / 4]
        assert client.fetch_json("keywords", item=item) == {"keywords": expected}


@pytest.mark.parametrize(
    "item",
    [
        pytest.param("h", id="hidden"),
        pytest.param("x", id="paired only with a hidden item"),
        pytest.param("r", id="rare"),
        pytest.param("z", id="absent"),
    ],
)
class TestNonPublicItem:
    @pytest.fixture(scope="class")
    @classmethod
    def client(cls, tmp_path_factory):
        directory = tmp_path_factory.mktemp("hidden")
        with chdir(directory):
            build_database(["ab"] * 3 + ["ah"] * 9 + ["hx"] * 9 + ["ar"] * 2)
            run_cli("annotate", write_lines("hidden.csv", "item,hidden", "h,yes"), "--db", "rrw.db")
        with run_server(directory / "rrw.db") as client:
            yield client

    @pytest.mark.parametrize("route", ITEM_ROUTES)
    def test_route_reports_it_as_unknown(self, client, route, item):
        response = client.send_request(f"/api/{route}", item=item)
        assert response.status == 404
        assert response.json == {"error": f"unknown item: {item}", "unknown": [item]}

    def test_search_omits_it(self, client, item):
        assert client.fetch_ids("search", q=item) == []


def test_rare_pairs_and_hidden_items_change_no_output(library_database):
    expected = collect_public_output("before")
    basket_ids = list(read_sample_baskets())
    pair_counts = count_sample_pairs()
    rare_pairs = [
        pair for pair in combinations(BOOK_IDS, 2) if pair[0] < "b020" and pair_counts[pair] < 2
    ]
    assert len(rare_pairs) > 1000
    # The rare pairs change popularity and the stored walks; the other entries change basket sizes.
    entries = [(basket_id, f"unique-{basket_id}") for basket_id in basket_ids[::2]]
    entries += [(basket_id, "secret") for basket_id in basket_ids[::3]]
    entries += [(f"rare-{index}", item) for index, pair in enumerate(rare_pairs) for item in pair]
    rows = [(*entry, "2026-01-01") for entry in entries]
    run_cli("update", write_csv("update.csv", "basket,item,time", rows))
    run_cli("annotate", write_lines("hidden.csv", "item,keyword,hidden", "secret,Secrets,yes"))
    assert collect_public_output("after") == expected


def test_rare_neighbour_contributes_no_keyword():
    build_database(["ab"] * 3 + ["bc"] * 3 + ["ac"] * 2)
    run_cli("annotate", write_lines("keywords.csv", "item,keyword", "b,Gardens", "c,Poisons"))
    with run_server() as client:
        assert client.fetch_json("keywords", item="a") == {"keywords": ["Gardens"]}


@pytest.mark.parametrize("route", ["recommend", "cluster"])
def test_path_of_two_public_edges_does_not_expose_a_rare_pair(route):
    build_database(["ab"] * 3 + ["bc"] * 3 + ["ac"] * 2)
    with run_server() as client:
        assert client.fetch_ids(route, item="a") == ["b"]


@pytest.mark.parametrize(
    ("weights", "options", "has_threshold"),
    [((3, 2), [], True), ((0.3, 0.2), [], False), ((1, 2), ["--distance"], False)],
)
def test_threshold_applies_only_to_counts(weights, options, has_threshold):
    build_edge_database([("a", "b", weights[0]), ("b", "c", weights[1])], *options)
    public_items = ["a", "b"] if has_threshold else ["a", "b", "c"]
    result = run_cli("publish", "site")
    assert ("--min-shared does not apply" not in result.stderr) == has_threshold
    assert sorted(read_published_lists("site")) == public_items
    with run_server() as client:
        assert client.fetch_ids("recommend", item="a") == public_items[1:]


@pytest.mark.parametrize(
    ("weights", "expected"), [((1, 3, 0.5), ["x1"]), ((1, 0.3, 0.5), ["x0", "x1", "x2"])]
)
def test_threshold_applies_unless_most_weights_are_fractional(weights, expected):
    build_edge_database((f"x{index}", f"y{index}", weight) for index, weight in enumerate(weights))
    run_cli("publish", "site")
    assert sorted(item for item in read_published_lists("site") if item[0] == "x") == expected


def test_published_table_is_empty_without_a_public_pair():
    build_database(["ab"] * 2)
    assert "none of the 2 items has a public pair" in run_cli("publish", "site").stderr
    assert Path("site/recommendations.tsv").read_text() == "item\trank\trelated\ttitle\tevidence\n"


def test_server_knows_no_item_without_a_public_pair():
    build_database(["ab"] * 2)
    with run_server() as client:
        assert client.send_request("/api/recommend", item="a").status == 404
        assert client.fetch_ids("search", q="a") == []


def test_public_output_needs_only_read_access_and_no_basket_key(library_database):
    def read_database_files():
        files = read_files(library_database)
        return {path: content for path, content in files.items() if "lock" not in path}

    (library_database / "key").unlink()
    expected = read_database_files()
    collect_public_output("site")
    assert read_database_files() == expected
