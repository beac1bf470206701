"""autolabel against a real server with a small instruction model. See docs/autolabel.md."""

import os

import pandas as pd
import pytest

import labelplan

ADDRESS = os.environ.get("LABELPLAN_TEST_BASE_URL")
REVIEWS = [  # synthetic
    "I love this kettle. It is wonderful.",
    "Terrible. It broke on the first day.",
    "Excellent quality, and a great price.",
    "Awful service. I hate this shop.",
    "The best lamp that I have ever owned!",
    "A useless, ugly waste of money.",
]


@pytest.mark.skipif(not ADDRESS, reason="LABELPLAN_TEST_BASE_URL names no server")
def test_a_real_model_labels_and_is_priced():
    items = pd.DataFrame({"item": [*"abcdef"], "text": REVIEWS})
    settings = {
        "model": os.environ.get("LABELPLAN_TEST_MODEL", "local"),
        "base_url": ADDRESS,
        "classes": ["positive", "negative"],
        "input_price": 1,
        "output_price": 4,
    }
    expected = labelplan.autolabel(items, dry_run=True, **settings)
    result = labelplan.autolabel(items, **settings)
    print(expected, result, result.table, sep="\n\n")
    assert result.labelled == len(items)  # how many are right is up to the model
    assert result.table["confidence"].dropna().between(0, 1).all()
    assert expected.cost_to_finish / 2 < result.spent < expected.cost_to_finish_at_most
    again = labelplan.autolabel(items, **settings)
    assert (again.spent, again.rows) == (0, result.rows)
