"""Reference implementations of the lists for histories and new items, from the manual."""

import random
from collections import Counter, defaultdict
from datetime import date, timedelta

import numpy as np
from helpers import run_cli, write_lines


def generate_log(seed, basket_count=40, item_count=30, row_count=400, day_count=12):
    """Return rows of (basket, item, date) in random order, with repeated pairs and equal dates."""
    generator = random.Random(seed)
    return [
        (
            f"p{generator.randrange(basket_count)}",
            f"i{int(item_count * generator.random() ** 2)}",
            date(2026, 1, 1) + timedelta(generator.randrange(day_count)),
        )
        for _ in range(row_count)
    ]


def write_log(name, rows):
    """Write `rows` of (basket, item, date) to the file `name`, and return `name`."""
    return write_lines(name, "basket,item,time", *rows)


def read_scores(*arguments):
    """Return the scores of the single list of `rrw recommend`, by id and in order."""
    records = run_cli("recommend", *arguments, "--to", "jsonl").records
    return {record["related"]: record["score"] for record in records}


def compute_personal_scores(affinities, masses, history, ridge, exponent):
    """Return the positive scores for `history`, by a direct solve on it and all its neighbours.

    Args:
        affinities: `affinities[a][b]` is `G(a, b)`.
        masses: Each item's mass.
        history: The distinct ids of the history.
        ridge: The diagonal of the system.
        exponent: The exponent of the mass in a score.
    """
    items = sorted({*history, *(other for item in history for other in affinities[item])})
    mass = np.array([masses[item] for item in items])
    matrix = np.array([[affinities[a].get(b, 0) for b in items] for a in items])
    matrix = matrix / np.sqrt(np.outer(mass, mass)) + ridge * np.eye(len(items))
    solution = np.linalg.solve(matrix, np.isin(items, history) * mass**-0.125)
    scores = zip(items, -solution * mass**exponent, strict=True)
    return {item: score for item, score in scores if score > 0 and item not in history}


def compute_next_scores(rows, history):
    """Return the scores of what follows `history`, oldest first, in the log `rows`."""
    baskets = defaultdict(dict)
    for basket, item, time in sorted(rows):
        baskets[basket][item] = time
    popularity = Counter(item for times in baskets.values() for item in times)
    transitions = defaultdict(Counter)
    end_weights = Counter()
    for times in baskets.values():
        for item, time in times.items():
            end_weights[item] += 0.7 ** sum(other > time for other in times.values())
            for other_item, other_time in times.items():
                low, high = sorted((time, other_time))
                distance = 1 + sum(low < between < high for between in times.values())
                if distance <= 50:
                    direction = 1 if other_time > time else 0.5
                    transitions[item][other_item] += direction * distance**-0.25
    sums = Counter()
    for recency, item in enumerate(history[::-1][:8], 1):
        for other, weight in transitions[item].items():
            sums[other] += weight / (popularity[item] + 20) ** 0.75 / recency**0.625
    return {
        item: total * (end_weights[item] + 8) / (count + 16) / (count + 1) ** 0.125
        for item, total in sums.items()
        if item not in history and (count := popularity[item])
    }
