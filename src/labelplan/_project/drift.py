"""Whether a source's labels have got worse from one round to the next.

Most items have one label, so there are two yardsticks: other people's labels of the same item,
and a model that was trained before the round. Only randomly drawn items are compared.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from labelplan._core.sampling import RANDOM, measured_part
from labelplan._features import build_features, text_groups
from labelplan._learners import Svm
from labelplan._project.ledger import NOT_DEALT
from labelplan._project.project import Project, is_model, part_of
from labelplan._state import has_features

FEWEST_LABELS = 20  # on each side of a comparison
LEAST_DROP = 0.1  # of agreement
FALSE_ALARMS = 0.01  # the chance of any warning in a round in which nobody has changed
FOLDS = 5
BY_PEERS, BY_MODEL = "another person's label", "a model trained on the earlier rounds"


def drift_warnings(project: Project, features: str) -> list[str]:
    labels = _random_labels(project)
    warnings: list[str] = []
    labels[BY_PEERS] = _agrees_with_peers(labels)
    for number in sorted(set(labels["round"]))[1:]:
        so_far = labels[labels["round"] <= number]
        is_new = so_far["round"] == number
        so_far = so_far.assign(**{BY_MODEL: _agrees_with_model(project, so_far, is_new, features)})
        warnings += _warnings(so_far[~is_new], so_far[is_new], number)
    return warnings


def _random_labels(project: Project) -> pd.DataFrame:
    """With the `round` and `source` of each. Those from before the project are of round 0."""
    work = project.work[project.work["step"] != "adjudicate"]
    dealt = work.drop_duplicates(["item", "annotator"], keep="last")
    labels = measured_part(project.everything).labels[["item", "annotator", "label"]].astype(object)
    labels = labels.merge(
        dealt[["item", "annotator", "round", "picked"]].astype(object), how="left"
    )
    labels = labels[labels["picked"].fillna("").isin(["", RANDOM])]
    sources = dealt[dealt["source"] != ""].groupby("annotator")["source"].last()
    only_source = sources[~sources.index.str.startswith("llm:")].unique()
    source = labels["annotator"].map(sources).astype(object)
    if len(only_source) == 1:  # then the people of a pilot from before are of that source too
        source = source.mask(source.isna() & ~is_model(labels), only_source[0])
    return labels.assign(
        round=labels["round"].astype(float).fillna(NOT_DEALT).astype(int), source=source
    )


def _agrees_with_peers(labels: pd.DataFrame) -> "pd.Series[float]":
    """The share of other people who gave each label's item the same class, or NaN if none."""
    by_person = (~is_model(labels)).astype(int)
    others = by_person.groupby(labels["item"]).transform("sum") - by_person
    alike = by_person.groupby([labels["item"], labels["label"]]).transform("sum") - by_person
    return alike / others.where(others > 0)


def _agrees_with_model(
    project: Project, labels: pd.DataFrame, is_new: "pd.Series[bool]", features: str
) -> "pd.Series[float]":
    """Old and new items alike are guessed by a model that saw only the other folds' old ones."""
    part = part_of(project.everything, set(labels["item"]))
    guess = pd.Series("", part.items["item"], dtype=object)
    old = labels[~is_new & ~is_model(labels)].drop_duplicates("item")
    if not has_features(part) or old["label"].nunique() < 2:
        return pd.Series(np.nan, labels.index)
    svm, fold = Svm(), pd.factorize(text_groups(part))[0] % FOLDS
    x = svm.prepare(build_features(features, part, [np.arange(len(part.items))])[0])
    rows = guess.index.get_indexer(pd.Index(old["item"]))
    codes, classes = pd.factorize(old["label"])
    for held_out in np.unique(fold):
        is_taught, asked = fold[rows] != held_out, np.flatnonzero(fold == held_out)
        if is_taught.any():
            margins = svm.margins(x, rows[is_taught], codes[is_taught], asked, list(classes))
            guess.iloc[asked] = classes[margins.argmax(axis=1)]
    return (labels["item"].map(guess) == labels["label"]).astype(float)


def _warnings(before: pd.DataFrame, now: pd.DataFrame, number: int) -> Iterator[str]:
    """Two people who disagree look alike to each other, so peers judge only a whole source."""
    tests = [
        (column, str(who), yardstick)
        for column, yardstick in (
            ("annotator", BY_MODEL),
            ("source", BY_MODEL),
            ("source", BY_PEERS),
        )
        for who, n in now.groupby(column)[yardstick].count().items()
        if n >= FEWEST_LABELS
    ]
    named: set[str] = set()
    for column, who, yardstick in tests:
        old, new = (rows.loc[rows[column] == who] for rows in (before, now))
        sources = set(new["source"])
        if old[yardstick].count() < FEWEST_LABELS:  # a newcomer is held to their source's record
            old = before[before["source"].isin(sources)]
        is_explained = column == "source" and who in named
        if not is_explained and _has_dropped(old, new, yardstick, FALSE_ALARMS / len(tests)):
            named |= sources
            yield (
                f'Quality may have drifted in round {number}: the labels from "{who}" agree with '
                f"{yardstick} {new[yardstick].mean():.0%} of the time, down from "
                f"{old[yardstick].mean():.0%}. Look at some before you buy more or train on them."
            )


def _has_dropped(old: pd.DataFrame, new: pd.DataFrame, yardstick: str, level: float) -> bool:
    """By Fisher's exact test, counting an item once however many labels it has."""
    from scipy.stats import fisher_exact

    before, after = (rows.groupby("item")[yardstick].mean().dropna() for rows in (old, new))
    if min(len(before), len(after)) < FEWEST_LABELS or before.mean() - after.mean() < LEAST_DROP:
        return False
    table = [[round(own.sum()), len(own) - round(own.sum())] for own in (before, after)]
    return bool(fisher_exact(table, alternative="greater").pvalue < level)
