"""Writes the demo's synthetic pilot from a seed and the phrases in demo_phrases.toml.

Its last column but one is model-labelled, by label_demo_pilot.py.

uv run --extra embeddings python benchmarks/make_demo_pilot.py
"""

import csv
import random
import re
import tomllib
from pathlib import Path

from label_demo_pilot import COLUMN, model_labels

from labelplan._demo import DEMO_PILOT

PHRASES = tomllib.loads(Path(__file__).with_name("demo_phrases.toml").read_text(encoding="utf-8"))
CLASSES = PHRASES["classes"]
CLASS_WEIGHTS = (22, 22, 17, 14, 12, 13)
SEED = 0
ITEMS = 600

AMBIGUOUS = 0.35  # messages with a second request, from a rival class
MAIN_FIRST = 0.75  # of those
ASIDE = 0.45  # other messages that mention a rival class in passing
MISLEADING = 0.1  # ambiguous messages where both annotators choose the rival
RIVAL_ERROR = 0.18  # one annotator's own error on another ambiguous message
SLIP = 0.04  # an error on a clear message


def fill(rng, phrases):
    text = re.sub(r"\{(.*?)\}", lambda match: rng.choice(match[1].split("|")), rng.choice(phrases))
    text = text.replace("THING", rng.choice(PHRASES["things"]))
    return text.replace("WHEN", rng.choice(PHRASES["whens"]))


def write_message(rng, gold, rival, ambiguous):
    body = [fill(rng, CLASSES[gold]["requests"])]
    if ambiguous:
        body.insert(rng.random() < MAIN_FIRST, fill(rng, CLASSES[rival]["requests"]))
        second = body[1] if body[1].startswith("I ") else body[1][0].lower() + body[1][1:]
        body[1] = f"{rng.choice(PHRASES['links'])} {second}"
    elif rng.random() < ASIDE:
        body.insert(rng.randrange(2), fill(rng, CLASSES[rival]["asides"]))
    opening, closing = (
        rng.sample(PHRASES[part], rng.randrange(2)) for part in ("openings", "closings")
    )
    return " ".join(opening + body + closing)


def simulate_labels(rng, gold, rival, ambiguous):
    if not ambiguous:
        others = [name for name in CLASSES if name != gold]
        return [rng.choice(others) if rng.random() < SLIP else gold for _ in range(2)]
    if rng.random() < MISLEADING:
        return [rival, rival]
    return [rival if rng.random() < RIVAL_ERROR else gold for _ in range(2)]


def make_rows(rng):
    """The simulated adjudicator reads every message and always finds its main request."""
    rows = {}
    while len(rows) < ITEMS:
        (gold,) = rng.choices(list(CLASSES), CLASS_WEIGHTS)
        rival = rng.choice([name for name in CLASSES if name != gold])
        ambiguous = rng.random() < AMBIGUOUS
        text = write_message(rng, gold, rival, ambiguous)
        rows[text] = [*simulate_labels(rng, gold, rival, ambiguous), gold]
    return [[f"synthetic-{n:03}", text, *rows[text]] for n, text in enumerate(rows, 1)]


if __name__ == "__main__":
    rows = make_rows(random.Random(SEED))
    for row, label in zip(rows, model_labels([row[1] for row in rows]), strict=True):
        row.insert(-1, label)
    print(f"{COLUMN} is right on {sum(row[-2] == row[-1] for row in rows) / ITEMS:.1%}")
    with DEMO_PILOT.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["item", "text", "annotator_1", "annotator_2", COLUMN, "gold"])
        writer.writerows(rows)
