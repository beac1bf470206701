"""Synthetic pilots of ratings and of sets of classes."""

import json

import numpy as np
import pandas as pd

COLUMNS = ["item", "annotator", "label", "text"]
TOPICS = ("billing", "login", "speed")


def answers(*items):
    """A long table with an item for each tuple of labels."""
    rows = [
        (f"i{n}", f"a{who}", own) for n, item in enumerate(items) for who, own in enumerate(item)
    ]
    return pd.DataFrame(rows, columns=COLUMNS[:3])


def ratings_table(items=150, annotators=3, noise=0.6, seed=0):
    """Ratings from 1 to 5 of texts that have more words of praise the higher they stand."""
    rng, rows = np.random.default_rng(seed), []
    for item, level in enumerate(rng.uniform(0.5, 5.5, items)):
        praise = rng.random(12) < (level - 0.5) / 5
        text = " ".join(f"{'good' if own else 'bad'}{rng.integers(15)}" for own in praise)
        for annotator in range(annotators):
            rating = int(np.clip(round(level + rng.normal(0, noise)), 1, 5))
            rows.append((f"i{item:04}", f"a{annotator}", str(rating), text))
    return pd.DataFrame(rows, columns=COLUMNS)


def sets_table(items=150, annotators=3, slips=0.08, seed=0):
    """Texts about any number of TOPICS, of which annotators miss or add a few."""
    rng, rows = np.random.default_rng(seed), []
    for item, about in enumerate(rng.random((items, len(TOPICS))) < 0.35):
        words = [f"{name}{rng.integers(6)}" for name in np.array(TOPICS)[about].repeat(2)]
        text = " ".join(words + [f"word{n}" for n in rng.integers(300, size=6)])
        for annotator in range(annotators):
            given = np.array(TOPICS)[about ^ (rng.random(len(TOPICS)) < slips)].tolist()
            rows.append((f"i{item:04}", f"a{annotator}", json.dumps(given), text))
    return pd.DataFrame(rows, columns=COLUMNS)
