"""The annotator model against real crowds: from two labels an item, how good is a vote of five?"""

from dataclasses import replace

import numpy as np
from common import DATA, points, print_table

from labelplan._annotators import draw_classes, fit_annotators
from labelplan._core.task import split_tasks
from labelplan._readers import read

CORPORA = ("sentence_polarity", "dog_breeds", "crowdtruth_treat", "shared_errors")


def vote_accuracy(votes, truth, n_classes):
    counts = (votes[:, :, None] == np.arange(n_classes)).sum(axis=1)
    leads = counts == counts.max(axis=1, keepdims=True)
    return np.mean(leads[np.arange(len(truth)), truth] / leads.sum(axis=1))


def modelled(model, rng):
    truth = draw_classes(np.tile(model.class_shares, (50_000, 1)), rng)
    votes = model.complete(np.full((len(truth), 5), -1), truth, rng)
    return vote_accuracy(votes, truth, len(model.class_shares))


def row(name):
    pilot, rng = read(DATA / name), np.random.default_rng(0)
    labels = pilot.labels.sample(frac=1, random_state=0)
    (five,) = split_tasks(replace(pilot, labels=labels.groupby("item").head(5)))
    full = (five.labels_per_item() == 5) & (five.gold >= 0)
    votes = five.label_class[full[five.label_item]].reshape(-1, 5)
    two = replace(pilot, labels=labels.groupby("item").head(2))
    with_gold, without = (
        fit_annotators(split_tasks(view)[0])
        for view in (two, replace(two, items=two.items.assign(gold="")))
    )
    real = (
        np.mean(votes == five.gold[full, None]),
        vote_accuracy(votes, five.gold[full], five.n_classes),
    )
    return f"`{name}`", *map(points, [*real, modelled(with_gold, rng), modelled(without, rng)])


if __name__ == "__main__":
    header = ["Right, %", "One label", "Vote of five", "Modelled, with gold", "Modelled, without"]
    print_table(header, map(row, CORPORA))
