"""The corpora that have real models' labels, and the prices at which the benchmarks buy them."""

import pandas as pd
from common import DATA

# The people of each. A model is paired with them alone.
CORPORA = {
    "cebab": "crowd",
    "gwsd_agrees": "crowd",
    "media_bias": "crowd",
    "policlaim": "expert",
    "politeness": "crowd",
}
MORE_CORPORA = {"babe": "expert", "nq301": "trained"}  # in sources_end_to_end.py alone
MODEL_PRICE = 0.02  # of a person's
ADJUDICATION_PRICE = 1.2  # the study's ratio


def load(corpus, every_source=False):
    """A row for each label of an item that has gold, with its text and gold."""
    items, labels = (
        pd.read_csv(DATA / corpus / f"{name}.csv", dtype=str, keep_default_na=False)
        for name in ("items", "labels")
    )
    if not every_source:
        labels = labels[
            labels["annotator"].str.startswith(((CORPORA | MORE_CORPORA)[corpus], "llm:"))
        ]
    items = items[items["gold"] != ""].drop_duplicates("text")
    return labels.merge(items[["item", "text", "gold"]])


def models_of(table):
    return sorted(name for name in table["annotator"].unique() if name.startswith("llm:"))


def options_for(table):
    llm = dict.fromkeys(models_of(table), MODEL_PRICE)
    return {"llm": llm, "label_price": 1.0, "adjudication_price": ADJUDICATION_PRICE}
