"""CPU time and peak memory of `labelplan status` on 10,000 and 100,000 synthetic labels.

uv run python benchmarks/large_project.py
"""

import json
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
from common import measured_run, print_table

import labelplan

SIZES = 10_000, 100_000
CLASSES = ["billing", "delivery", "refund", "login", "other"]
PEOPLE = [f"person-{n}" for n in range(10)]
PRICE, CARE, WORDS, VOCABULARY = 0.125, 0.85, 15, 5_000


def synthetic_items(count, rng):
    """A fifth of a text's words come from the vocabulary of its class."""
    truth = rng.integers(len(CLASSES), size=count)
    words = rng.integers(VOCABULARY, size=(count, WORDS))
    telling = VOCABULARY + 100 * truth[:, None] + words % 100
    words = np.where(rng.random(words.shape) < 0.2, telling, words)
    texts = [" ".join(f"w{word}" for word in own) for own in words]
    return pd.DataFrame({"item": [f"i{n}" for n in range(count)], "text": texts}), truth


def fill(paths, truth, rng):
    for path in paths:
        book = openpyxl.load_workbook(path)
        for item, _, label in book.worksheets[0].iter_rows(min_row=2):
            knows = rng.random() < CARE
            label.value = CLASSES[
                truth[int(item.value[1:])] if knows else rng.integers(len(CLASSES))
            ]
        book.save(path)


def build(folder, labels):
    """A pilot and one large round, in filled workbooks, with as much again left to buy."""
    rng = np.random.default_rng(0)
    items, truth = synthetic_items(2 * labels, rng)
    team = {"classes": CLASSES, "assign": PEOPLE, "label_price": PRICE, "features": "tfidf"}
    pilot = labelplan.start(folder, items=items, budget=2 * labels * PRICE, **team).outstanding
    fill(sorted(folder.glob("rounds/1/*.xlsx")), truth, rng)
    labelplan.next(folder, strategy="single", pick="random", round_budget=(labels - pilot) * PRICE)
    fill(sorted(folder.glob("rounds/2/*.xlsx")), truth, rng)


def measure(labels):
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place, "project")
        # In a process of its own: a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(build, folder, labels).result()
        # While a label is out, status does not plan the next round.
        path = folder / "rounds/2" / f"{PEOPLE[0]}.xlsx"
        whole, book = path.read_bytes(), openpyxl.load_workbook(path)
        book.worksheets[0]["C2"] = None
        book.save(path)
        runs = {"The workbooks are new, and one label is out": status(folder, labels - 1)}
        path.write_bytes(whole)
        runs["All are back, so it plans the next round"] = status(folder, labels)
        return runs


def status(folder, labels):
    run = measured_run("-m", "labelplan", "status", folder, "--json")
    found = json.loads(run.output)
    assert found["spent"] == labels * PRICE and "cannot" not in found["advice"], found
    return run


def compared(small, large, digits):
    return f"{small:.{digits}f}", f"{large:.{digits}f}", f"{large / small:.1f}x"


if __name__ == "__main__":
    small, large = map(measure, SIZES)
    print_table(
        ["Status", "10,000, s", "100,000, s", "Ratio", "10,000, GB", "100,000, GB", "Ratio"],
        [
            (
                name,
                *compared(small[name].cpu, large[name].cpu, 1),
                *compared(small[name].peak_gb, large[name].peak_gb, 2),
            )
            for name in small
        ],
    )
