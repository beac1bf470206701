"""Accuracy of each feature set on SemCor's verbs, with an ablation of `wsd` by group.

Trains on gold: one LinearSVC a verb, ten paired 90/10 splits, the mean over verbs.

uv run --extra wsd python benchmarks/word_senses.py
"""

from itertools import combinations

import numpy as np
from common import DATA, print_table
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GroupShuffleSplit
from sklearn.svm import LinearSVC

from labelplan._core.task import split_tasks
from labelplan._features import build_features, wsd
from labelplan._readers import read

TRIALS = 10


def make_splits(pilot, task, seed):
    """Items with the same text stay on one side."""
    texts = pilot.items["text"].to_numpy()[task.rows]
    splitter = GroupShuffleSplit(TRIALS, test_size=0.1, random_state=seed)
    return list(splitter.split(texts, groups=texts))


def accuracy(learner, matrix, gold, splits):
    scores = []
    for train, test in splits:
        model = learner if len(set(gold[train])) > 1 else DummyClassifier()
        predicted = model.fit(matrix[train], gold[train]).predict(matrix[test])
        scores.append(np.mean(predicted == gold[test]))
    return 100 * np.mean(scores)


def systems(pilot, rows):
    svm = LinearSVC(C=1, random_state=0)
    yield "most frequent sense", DummyClassifier(), rows
    for name in ("tfidf", "window", "wsd"):
        yield f"`{name}`", svm, build_features(name, pilot, rows)
    for size in (2, 1):
        for groups in combinations(wsd.GROUPS, size):
            yield (
                f"`wsd`, {' and '.join(groups)} only",
                svm,
                [wsd.build(pilot, own, {}, groups) for own in rows],
            )


def main():
    pilot = read(DATA / "semcor_verbs")
    tasks = split_tasks(pilot)
    gold = [task.gold for task in tasks]
    splits = [make_splits(pilot, task, seed) for seed, task in enumerate(tasks)]
    by_verb = {
        name: np.array(
            [accuracy(learner, *verb) for verb in zip(matrices, gold, splits, strict=True)]
        )
        for name, learner, matrices in systems(pilot, [task.rows for task in tasks])
    }
    rows = []
    for name, scores in by_verb.items():
        gaps = scores - by_verb["`window`"]
        error = gaps.std(ddof=1) / np.sqrt(len(gaps))
        rows.append([name, f"{scores.mean():.1f}", f"{gaps.mean():+.1f}", f"{error:.2f}"])
    print_table(["Features", "Accuracy, %", "Against `window`", "Standard error over verbs"], rows)


if __name__ == "__main__":
    main()
