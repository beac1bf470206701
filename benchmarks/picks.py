"""Picking from end to end, through the public functions, scored by plain scikit-learn.

python benchmarks/picks.py gain       what picked items teach, against random ones and a script
python benchmarks/picks.py estimates  whether a plan still measures fairly after three rounds
"""

import argparse
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import DATA, print_table
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.svm import LinearSVC

import labelplan

CORPORA = {"davidson_hate": ("hate", 1600), "convabuse": ("abusive", 800)}  # class, labels in all
PILOT_ITEMS, TEST_SHARE, SCRIPT_GROWTH = 200, 0.25, 0.3


class World(NamedTuple):
    """Distinct texts with a row of `x` each, and every real label."""

    positive: str
    items: pd.DataFrame  # item, text, and whether the majority is positive
    labels: pd.DataFrame
    x: object


class Split(NamedTuple):
    pilot: np.ndarray
    pool: np.ndarray
    test: np.ndarray
    answers: pd.Series  # one real label for each item


def load(name, most_items=None):
    positive = CORPORA[name][0]
    items = pd.read_csv(DATA / name / "items.csv").dropna(subset="text").drop_duplicates("text")
    items = items.sample(min(most_items or len(items), len(items)), random_state=0)
    labels = pd.read_csv(DATA / name / "labels.csv")
    votes = (labels["label"] == positive).groupby(labels["item"]).mean()
    items = items.assign(majority=items["item"].map(votes) > 0.5).reset_index(drop=True)
    x = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit_transform(items["text"])
    return World(positive, items, labels, x)


def split(world, seed):
    order = np.random.default_rng(seed).permutation(len(world.items))
    n_test = round(TEST_SHARE * len(order))
    test, pilot, pool = np.split(order, [n_test, n_test + PILOT_ITEMS])
    first = world.labels.sample(frac=1, random_state=seed).groupby("item")["label"].first()
    return Split(pilot, pool, test, world.items["item"].map(first))


def train(world, own, rows):
    y = own.answers[rows] == world.positive
    return LinearSVC(class_weight="balanced", random_state=0).fit(world.x[rows], y)


def margin_script(world, own, total):
    rows, left = own.pilot, own.pool
    while count := min(round(SCRIPT_GROWTH * len(rows)), total - len(rows)):
        order = np.argsort(np.abs(train(world, own, rows).decision_function(world.x[left])))
        rows, left = np.append(rows, left[order[:count]]), left[order[count:]]
    return rows


def with_labelplan(world, own, total, seed, most_rounds=100):
    """The rows bought, and the files that the user would have."""
    table = world.items[["item", "text"]]
    files = [table.loc[own.pilot].assign(annotator="first", label=own.answers)]
    options = {"pick": "uncertain", "metric": f"f1:{world.positive}", "strategy": "single"}
    options["features"] = "tfidf"
    options |= {"pool": table.loc[own.pool], "label_price": 1, "seed": seed, "trials": 2, "jobs": 1}
    row_of, rows = pd.Series(table.index, table["item"]), own.pilot
    while len(rows) < total and len(files) <= most_rounds:
        batch = labelplan.next(files, budget=total - len(rows), **options).table
        new = row_of[batch["item"]].to_numpy()
        files.append(batch.assign(label=own.answers[new].to_numpy()))
        rows = np.append(rows, new)
    return rows, files


def with_error(values, digits=1):
    error = np.std(values, ddof=1) / np.sqrt(len(values))
    return f"{np.mean(values):.{digits}f} ± {error:.{digits}f}"


def gain(seeds):
    for name, (_, total) in CORPORA.items():
        world, found = load(name), {}
        majority = world.items["majority"].to_numpy()
        for seed in range(seeds):
            own = split(world, seed)
            for way, rows in {
                "random": np.append(own.pilot, own.pool[: total - PILOT_ITEMS]),
                "margin script": margin_script(world, own, total),
                "labelplan": with_labelplan(world, own, total, seed)[0],
            }.items():
                predicted = train(world, own, rows).predict(world.x[own.test])
                score = 100 * f1_score(majority[own.test], predicted)
                found.setdefault(way, []).append((score, majority[rows].sum()))
        for way, values in found.items():
            scores, positives = np.transpose(values)
            behind = np.transpose(found["labelplan"])[0] - scores
            lead = "" if way == "labelplan" else with_error(behind)
            yield f"`{name}`, {total:,}", way, with_error(scores), lead, f"{positives.mean():.0f}"


def estimates(seeds):
    """The truth is that of labelplan's own learner on the test items, against one label each."""
    from labelplan._learners import Svm, TrainingSchedule
    from labelplan._metrics import make_metric

    for name, (positive, total) in CORPORA.items():
        world, found = load(name, most_items=8000), []
        learner = Svm(metric=make_metric("f1:yes"))
        x = learner.prepare(world.x)
        for seed in range(seeds):
            own = split(world, seed)
            y = (own.answers == positive).to_numpy(int)
            rows, files = with_labelplan(world, own, total, seed, most_rounds=3)
            plan = labelplan.plan(
                files, budget=1, metric=f"f1:{positive}", seed=seed, jobs=1, features="tfidf"
            )
            picked = np.concatenate([batch["picked"] != "random" for batch in files[1:]])
            stops = np.array([len(rows)])
            schedule = TrainingSchedule(rows, y[rows], stops, rows[PILOT_ITEMS:][picked])
            predicted = learner.predict(x, [schedule], own.test, classes=["no", "yes"]).classes
            score = f1_score(y[own.test], predicted[0, 0])
            share = plan.rare_class.share.value
            found.append([plan.pilot_score.value, score, share, y.mean(), y[rows].mean()])
        said_score, score, said_share, share, naive = 100 * np.transpose(found)
        for what, said, truth in (
            ("F1 now", said_score, score),
            ("share", said_share, share),
            ("share, counting every item", naive, share),
        ):
            cells = f"{truth.mean():.1f}", f"{said.mean():.1f}", with_error(said - truth)
            yield f"`{name}`", what, *cells


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["gain", "estimates"])
    parser.add_argument("--seeds", type=int)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.table == "gain":
        header = ["Corpus, labels", "Items", "F1", "labelplan's lead", "Positives"]
        print_table(header, gain(arguments.seeds or 10))
    else:
        header = ["Corpus", "Figure", "Truth", "Estimate", "Error"]
        print_table(header, estimates(arguments.seeds or 20))
