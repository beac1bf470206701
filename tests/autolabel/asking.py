"""Invented items, and a short way to have the mock label them."""

import pandas as pd

import labelplan

CLASSES = ["positive", "neutral"]
PRICES = {"input_price": 2, "output_price": 10}
EACH = (100 * 2 + 5 * 10) / 1e6  # the cost of one of the mock's replies
KEY = "sk-synthetic-0123456789"


def items_of(texts):
    return pd.DataFrame({"item": [f"{i:03}" for i in range(len(texts))], "text": texts})


def texts(n):
    return items_of([f"t {i}" for i in range(n)])


def truth(text):
    return CLASSES[int(text.split()[-1]) % 2]


def ask(server, items=6, **options):
    items = texts(items) if isinstance(items, int) else items
    settings = {"model": "mock", "base_url": server.url, "classes": CLASSES} | options
    return labelplan.autolabel(items, **settings)


def is_right(result, n):
    return result.table["label"].tolist() == [*map(truth, texts(n)["text"])]
