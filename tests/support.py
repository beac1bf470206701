"""Pilots for tests: built in memory, or read in place from the public corpora."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from labelplan._core.pilot import Pilot, Reading

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def corpus(name):
    if not (DATA / name).exists():
        pytest.skip(f"the public corpus {name} is not in ../shared/data")
    return DATA / name


def require(present, what):
    """Skip where an optional tool is absent, unless `.ci/run` has installed them all."""
    if not present:
        stop = pytest.fail if os.environ.get("LABELPLAN_TEST_EVERYTHING") else pytest.skip
        stop(f"{what} is not installed")


def make_pilot(labels=(), items=None, numbers=None):
    """A Pilot from (item, annotator, label) rows and an optional table of item columns."""
    labels = pd.DataFrame(labels, columns=["item", "annotator", "label"]).astype(str)
    items = pd.DataFrame({"item": labels["item"].unique()} if items is None else items)
    defaults = {"task": "", "text": "", "gold": "", "target_start": -1, "target_end": -1}
    items = items.assign(**{name: value for name, value in defaults.items() if name not in items})
    reading = Reading(sources=("test",), format="long", kept=len(labels))
    return Pilot(items.reset_index(drop=True), labels, reading, numbers)


def synthetic_table(items=200, classes=3, annotators=2, accuracy=0.85, seed=0):
    """A long table of synthetic texts with gold, labelled by simulated annotators."""
    rng = np.random.default_rng(seed)
    rows = []
    for item in range(items):
        gold = rng.integers(classes)
        topics = np.where(rng.random(8) < 0.45, gold, rng.integers(classes, size=8))
        text = " ".join(f"w{topic}x{rng.geometric(0.03)}" for topic in topics)
        for annotator in range(annotators):
            wrong = (gold + rng.integers(1, classes)) % classes
            label = gold if rng.random() < accuracy else wrong
            rows.append((f"i{item:04}", f"a{annotator}", f"c{label}", text, f"c{gold}"))
    return pd.DataFrame(rows, columns=["item", "annotator", "label", "text", "gold"])


def rare_table(items=300, share=0.1, annotators=1, accuracy=1.0, seed=0):
    """The same with a rare class, c1, whose texts mostly hold one of many telling words."""
    rng = np.random.default_rng(seed)
    rows = []
    for item, gold in enumerate(rng.permutation(items) < round(share * items)):
        telling = rng.random(8) < (0.25 if gold else 0.01)
        text = " ".join(f"{'rare' if own else 'word'}{rng.geometric(0.05)}" for own in telling)
        for annotator in range(annotators):
            label = gold == (rng.random() < accuracy)
            rows.append((f"i{item:05}", f"a{annotator}", f"c{label:d}", text, f"c{gold:d}"))
    return pd.DataFrame(rows, columns=["item", "annotator", "label", "text", "gold"])
