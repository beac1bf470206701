"""Every pair of choices works together, and what does not is refused with its reason."""

from itertools import combinations, product

import pandas as pd
import pytest
from kind_support import ratings_table, sets_table
from support import synthetic_table

import labelplan

CHOICES = {
    "kind": ("classes", "ordinal", "multi-label"),
    "goal": ("model", "labels"),
    "sources": ("none", "the only one", "several", "a model"),
    "pick": ("random", "uncertain"),
    "learner": ("svm", "sklearn.naive_bayes.BernoulliNB", "finetune"),
    "place": ("files", "project"),
}
TABLES = {"classes": synthetic_table, "ordinal": ratings_table, "multi-label": sets_table}
NAMES = {"a0": "crowd:a", "a1": "crowd:b", "a2": "expert", "a3": "llm:m"}
SOURCES = {
    "none": (["crowd:a", "crowd:b"], {"label_price": 0.1}),
    "the only one": (["crowd:a", "crowd:b"], {"source": {"crowd": 0.1}}),
    "several": (["crowd:a", "crowd:b", "expert"], {"source": {"crowd": 0.1, "expert": 0.3}}),
    "a model": (["crowd:a", "crowd:b", "llm:m"], {"label_price": 0.1, "llm": {"m": 0.01}}),
}
PILOT_ITEMS = 50


def pairwise_cells():
    """Greedily, a few cells that hold every pair of choices."""
    cells = [tuple(zip(CHOICES, own, strict=True)) for own in product(*CHOICES.values())]
    missing = {pair for cell in cells for pair in combinations(cell, 2)}
    while missing:
        best = max(cells, key=lambda cell: len(missing.intersection(combinations(cell, 2))))
        missing -= set(combinations(best, 2))
        yield dict(best)


@pytest.mark.parametrize("cell", list(pairwise_cells()), ids=lambda own: ",".join(own.values()))
def test_each_cell_plans_deals_and_merges(cell, tmp_path, request):
    people, options = SOURCES[cell["sources"]]
    table = TABLES[cell["kind"]](items=120, annotators=4).replace({"annotator": NAMES})
    items = table[["item", "text"]].drop_duplicates()
    pool = items[PILOT_ITEMS:]
    pilot = table[table["annotator"].isin(people) & ~table["item"].isin(pool["item"])]
    options = options | {name: cell[name] for name in ("kind", "goal", "pick", "learner")}
    options |= {"budget": 4, "trials": 2, "jobs": 1, "strategies": "single"}
    if cell["learner"] == "finetune":
        options["learner"] = f"finetune:{request.getfixturevalue('tiny')}"
        options["learner_params"] = {"epochs": 1}
    if cell["place"] == "project":
        labelplan.start(tmp_path / "p", items=pool, pilot=pilot, **options)
        pilot, options, merging = tmp_path / "p", {}, {}
    else:
        options["pool"] = pool
        used = "kind", "goal", "pool", *("learner", "learner_params") * (cell["goal"] == "labels")
        merging = {name: options[name] for name in used if name in options}
    plan = labelplan.plan(pilot, **options)
    best = plan.strategies[plan.recommended]
    assert best.low <= best.score <= best.high and best.cost <= 4
    batch = labelplan.next(pilot, **options)
    assert batch.cost + batch.reserve <= 4 + 1e-9 and (batch.rows or best.held_back)
    merged = labelplan.merge(pilot, **merging)
    assert merged.items == (len(items) if cell["goal"] == "labels" else PILOT_ITEMS)


@pytest.mark.parametrize(
    ("command", "options", "reason"),
    [
        ("plan", {"learner": "finetune", "features": "tfidf"}, "reads the texts itself"),
        ("plan", {"jobs": 2, "scheduler": "tcp://127.0.0.1:9"}, "the cluster decides"),
        ("next", {"strategy": "single@llm:m", "pick": "uncertain"}, "would change nothing"),
        ("merge", {"learner": "svm"}, "only to guess labels"),
        ("merge", {"pool": 100}, "not their number"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(command, options, reason):
    with pytest.raises(labelplan.InputError, match=reason):
        getattr(labelplan, command)(pd.DataFrame(), **options)
