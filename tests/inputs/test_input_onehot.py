"""Tables with a column of flags for each item."""

import numpy as np
import pandas as pd
import pytest
from input_helpers import read_error, read_pairs

PAIRS = [("1", "tea"), ("1", "jam"), ("2", "jam")]


@pytest.mark.parametrize(
    "content",
    [
        "tea,jam\n1,1\n0,1\n",
        "Sales\ntea;jam\nTRUE;True\nFALSE;true\n",
        "tea,jam\nt,t\n?,t\n",
        "TID,tea,jam\n1,1.0,1E+00\n2,,1.0\n",
        pd.DataFrame({"tea": [True, False], "jam": [1, 1]}),
    ],
    ids=range(5),
)
def test_flag_spellings_give_same_pairs(content):
    assert read_pairs(content, form="onehot") == PAIRS


def test_random_table_matches_its_nonzero_cells():
    flags = np.random.default_rng(0).integers(0, 2, (50, 7))
    text = "\n".join(",".join(map(str, row)) for row in flags)
    expected = [(str(row + 1), str(column)) for row, column in np.argwhere(flags)]
    assert read_pairs(text, form="onehot", has_header=False) == expected
    assert read_pairs(flags, form="onehot") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tea,jam,age\n1,1,0\n0,1,34\n", "line 3: the column 'age' holds '34'"),
        ("tea,jam,rye\n1,1,1\n0,1,1\n#REF!,1,0\n", "line 4: the column 'tea'"),
        ("1,0\n0,1\n", "--no-header"),
        ("tea,tea\n1,1\n", "'tea' names 2 columns"),
    ],
)
def test_invalid_table_is_rejected(text, message):
    assert message in read_error(text, form="onehot")
