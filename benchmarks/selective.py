"""Selective against cleanlab's ActiveLab. Run with `uv run --with cleanlab`."""

import warnings
from contextlib import redirect_stdout
from dataclasses import replace

import numpy as np
from cleanlab.multiannotator import get_active_learning_scores, get_majority_vote_label
from common import DATA, points, print_table
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.svm import LinearSVC

import labelplan
from labelplan._features import build_features, choose_features
from labelplan._readers import read
from labelplan._replay.experiment import prepare
from labelplan._replay.settings import Settings
from labelplan._replay.trial import draw_trial

CORPORA = ("parlasent_en", "sentence_polarity", "music_genre")
DRAWS, ROUNDS, TRIALS = 5, 5, 10


def model():
    return LogisticRegression(C=10, max_iter=500)


def beliefs(x, labels, n_folds=8):
    folds = KFold(n_folds, shuffle=True, random_state=0)
    return cross_val_predict(model(), x, labels, cv=folds, method="predict_proba")


def errors_found(name, draw):
    """The share of wrong single labels that fall in the fifth which each method re-checks."""
    warnings.simplefilter("ignore")
    pilot = read(DATA / name)
    labels = pilot.labels.sample(frac=1, random_state=draw).drop_duplicates("item")
    items = pilot.items.reset_index(names="row").merge(labels)
    wrong, count = (items["label"] != items["gold"]).to_numpy(), len(items) // 5
    table = items[["item", "annotator", "label", "text"]]
    if pilot.numbers is not None:
        numbers = {f"f{n}": column for n, column in enumerate(pilot.numbers[items["row"]].T)}
        table = table.drop(columns="text").assign(**numbers)
    ours = labelplan.next(
        table,
        budget=count,
        label_price=1,
        adjudication_price=0,
        strategy="selective",
        pool=0,
        features=choose_features("auto", pilot),
    )
    x = build_features("auto", pilot, [items["row"].to_numpy()])[0]
    codes = np.unique(items["label"], return_inverse=True)[1]
    wide = items.assign(code=codes).pivot(columns="annotator", values="code")
    theirs = np.argsort(get_active_learning_scores(wide, beliefs(x, codes))[0])[:count]
    return (
        np.array([wrong[items["item"].isin(ours.table["item"])].sum(), wrong[theirs].sum()])
        / wrong.sum()
    )


def active_lab(x, data, index, budget):
    """ActiveLab as published: it picks new items or more labels, and has no adjudicator."""
    warnings.simplefilter("ignore")
    trial = draw_trial(data, Settings(), index, depth=5)
    offer, x_train = trial.hidden.supplies[0], x[trial.train]
    common = x_train[:, np.flatnonzero((x_train != 0).sum(axis=0) > 1)]  # for speed
    _, column = np.unique(offer.annotators, return_inverse=True)
    available = np.maximum((offer.annotators >= 0).sum(axis=1), 2)
    bought, total = np.zeros(len(trial.train), int), int(budget / labelplan.Prices().label_price)
    bought[: total // 3] = 1
    bought[np.argmax(offer.annotators[:, 1] >= 0)] = 2  # cleanlab refuses a table of single labels
    for step in range(ROUNDS + 1):
        item, turn = np.nonzero(np.arange(5) < bought[:, None])
        wide = np.full((len(trial.train), column.max() + 1), np.nan)
        wide[item, column[item, turn]] = offer.labels[item, turn]
        have = bought > 0
        wide = wide[have][:, ~np.isnan(wide).all(axis=0)]
        chances = beliefs(common[have], get_majority_vote_label(wide, verbose=False), n_folds=4)
        labels = get_majority_vote_label(wide, chances, verbose=False)
        if step == ROUNDS:
            break
        unseen = (
            None if have.all() else model().fit(common[have], labels).predict_proba(common[~have])
        )
        scores = np.empty(len(trial.train))
        with redirect_stdout(None):  # it lists every annotator without overlap
            scores[have], scores[~have] = get_active_learning_scores(wide, chances, unseen)
        scores[bought >= available] = np.inf
        bought[np.argsort(scores)[: (total - bought.sum()) // (ROUNDS - step)]] += 1
    return LinearSVC().fit(x_train[have], labels).score(x[trial.test], data.task.gold[trial.test])


def at_equal_cost(name):
    experiment = prepare(read(DATA / name), replace(Settings(), strategies=["single"]))
    data = experiment.tasks[0]
    x = build_features("auto", experiment.pilot, [data.task.rows])[0]
    full = 0.9 * np.count_nonzero(data.n_labels) * labelplan.Prices().label_price
    for pool, budget in ("items to spare", 0.6 * full), ("the pool runs out", 1.5 * full):
        found = labelplan.replay(
            DATA / name,
            strategies="single,adjudicate,selective",
            budgets=[budget],
            trials=TRIALS,
            features=experiment.features,
        )
        theirs = Parallel(-1)(delayed(active_lab)(x, data, n, budget) for n in range(TRIALS))
        scores = [own.curve[0].score for own in found.strategies.values()]
        yield f"`{name}`", pool, *map(points, [*scores, np.mean(theirs)])


if __name__ == "__main__":
    shares = {
        name: np.mean(Parallel(-1)(delayed(errors_found)(name, n) for n in range(DRAWS)), axis=0)
        for name in CORPORA
    }
    print_table(
        ["Errors found in a fifth, %", "selective", "ActiveLab"],
        [[f"`{name}`", *map(points, own)] for name, own in shares.items()],
    )
    print_table(
        ["Accuracy at equal cost, %", "Pool", "single", "adjudicate", "selective", "ActiveLab"],
        (row for name in CORPORA for row in at_equal_cost(name)),
    )
