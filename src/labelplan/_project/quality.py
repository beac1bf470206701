"""Whether someone's labels are no better than chance, or have got worse since the last round.

Most items have one label, so there are two yardsticks: other people's labels of the same item,
and a model that was trained on other labels. Only randomly drawn items are compared. Spans are
not, as whole answers of them seldom match.
"""

import json
import math
from collections.abc import Iterator
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from labelplan._core.basis import graded
from labelplan._core.pilot import is_model
from labelplan._core.sampling import RANDOM, measured_part
from labelplan._features import build_features, split_groups
from labelplan._kinds import Spans
from labelplan._learners import Svm
from labelplan._project.ledger import NOT_DEALT
from labelplan._project.project import Project
from labelplan._state import has_features

FEWEST_LABELS = 20  # on each side of a comparison
LEAST_DROP = 0.1  # of agreement
FALSE_ALARMS = 0.01  # the chance of any warning in a round in which nobody has changed
CLEARED = 2.33  # standard errors above chance, which one guesser in a hundred reaches
MOST_LABELS = 1000
FOLDS = 5
BY_PEERS, BY_MODEL = "another person's label", "a model trained on the earlier rounds"


def chance_warnings(project: Project, features: str) -> list[str]:
    """Name those whom no yardstick shows to beat chance, and one shows to be far below the rest.

    Two people who disagree look alike to each other. So each is held to references in which they
    have no part, and by which the others' labels are measured too.
    """
    if isinstance(project.everything.kind, Spans):
        return []
    labels = _random_labels(project)
    counts = labels.loc[~is_model(labels), "annotator"].value_counts().sort_index()
    people = [str(who) for who, n in counts.items() if FEWEST_LABELS <= n < len(labels)]
    bar, found = NormalDist().inv_cdf(1 - FALSE_ALARMS / max(2 * len(people), 1)), []
    gold = labels["item"].map(measured_part(project.everything).items.set_index("item")["gold"])
    sample = labels.sample(frac=1, random_state=0)
    # A person's own labels, up to a number that settles the matter, keep this quick.
    sample = sample[sample.groupby("annotator").cumcount() < MOST_LABELS]
    for group in (people[start::FOLDS] for start in range(min(FOLDS, len(people)))):
        is_judged = labels["annotator"].isin(group)
        by_peers = gold.where(gold != "", _anothers_label(labels, is_judged))
        beyond = [_beyond_chance(labels, by_peers)]
        doubted = [who for who in group if not _z(beyond[0][labels["annotator"] == who]) > bar]
        if doubted:
            guesses = _guesses(project, sample, ~is_judged[sample.index], features)
            beyond.append(_beyond_chance(labels, guesses.reindex(labels.index)))
        for who in doubted:
            pairs = [(own[labels["annotator"] == who], own[~is_judged]) for own in beyond]
            if not any(_z(own) > CLEARED for own, _ in pairs) and any(
                _z(rest, own) > bar and own.mean() < rest.mean() / 3 for own, rest in pairs
            ):
                found.append(
                    graded(
                        "annotator-at-chance",
                        "high",
                        f'The {counts[who]:,} answers of "{who}" are no better than chance, by '
                        "the others' labels and a model trained on those. Look at some. To leave "
                        "them out and deal that person nothing, add exclude = "
                        f"[{json.dumps(who)}] to labelplan.toml, or give a command --exclude.",
                    )
                )
    return found


def _anothers_label(labels: pd.DataFrame, is_judged: "pd.Series[bool]") -> "pd.Series[Any]":
    """For each label, one that somebody else who is not being judged gave its item."""
    firsts, lasts = (
        labels[~is_judged]
        .drop_duplicates("item", keep=end)
        .set_index("item")
        .reindex(labels["item"])
        for end in ("first", "last")
    )
    found = pd.Series(np.nan, labels.index, object)
    for others in firsts, lasts:
        is_other = others["annotator"].to_numpy() != labels["annotator"].to_numpy()
        found = found.fillna(pd.Series(others["label"].to_numpy(), labels.index).where(is_other))
    return found


def _beyond_chance(labels: pd.DataFrame, reference: "pd.Series[Any]") -> "pd.Series[float]":
    """Each label's agreement less that of its class with any item: the top of Cohen's kappa."""
    known = labels.assign(reference=reference)[reference.notna()]
    shares = known.groupby("annotator")["reference"].value_counts(normalize=True)
    chance = shares.reindex(list(zip(known["annotator"], known["label"], strict=True))).fillna(0)
    return ((known["label"] == known["reference"]) - chance.to_numpy(float)).reindex(labels.index)


def _z(values: "pd.Series[float]", others: "pd.Series[float] | None" = None) -> float:
    """How many standard errors the mean is above 0, or above the others' (Welch 1947)."""
    samples = [own for own in (values, others) if own is not None]
    if min(own.count() for own in samples) < FEWEST_LABELS:
        return 0.0
    lead = values.mean() - (0 if others is None else others.mean())
    error = math.hypot(*(own.std() / math.sqrt(own.count()) for own in samples))
    return float(lead / max(error, 1e-9))


def drift_warnings(project: Project, features: str) -> list[str]:
    if isinstance(project.everything.kind, Spans):
        return []
    labels = _random_labels(project)
    warnings: list[str] = []
    labels[BY_PEERS] = _agrees_with_peers(labels)
    for number in sorted(set(labels["round"]))[1:]:
        so_far = labels[labels["round"] <= number]
        is_new = so_far["round"] == number
        guesses = _guesses(project, so_far, ~is_new & ~is_model(so_far), features)
        agrees = (guesses == so_far["label"]).astype(float).where(guesses.notna())
        so_far = so_far.assign(**{BY_MODEL: agrees})
        warnings += _warnings(so_far[~is_new], so_far[is_new], number)
    return warnings


def _random_labels(project: Project) -> pd.DataFrame:
    """With the `round` and `source` of each. Those from before the project are of round 0."""
    work = project.live[project.live["step"] != "adjudicate"]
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


def _guesses(
    project: Project, labels: pd.DataFrame, teaches: "pd.Series[bool]", features: str
) -> "pd.Series[Any]":
    """Each label's item is guessed by a model that saw only the other folds' teaching labels."""
    part = project.everything.take(set(labels["item"]))
    guess = pd.Series("", part.items["item"], dtype=object)
    old = labels[teaches].drop_duplicates("item")
    if not has_features(part) or old["label"].nunique() < 2:
        return pd.Series(np.nan, labels.index)
    svm, fold = Svm(), pd.factorize(split_groups(part))[0] % FOLDS
    x = svm.prepare(build_features(features, part, [np.arange(len(part.items))])[0])
    rows = guess.index.get_indexer(pd.Index(old["item"]))
    codes, classes = pd.factorize(old["label"])
    for held_out in np.unique(fold):
        is_taught, asked = fold[rows] != held_out, np.flatnonzero(fold == held_out)
        if is_taught.any():
            margins = svm.margins(x, rows[is_taught], codes[is_taught], asked, list(classes))
            guess.iloc[asked] = classes[margins.argmax(axis=1)]
    return labels["item"].map(guess)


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
            yield graded(
                "drift",
                "high",
                f'Quality may have drifted in round {number}: the labels from "{who}" agree with '
                f"{yardstick} {new[yardstick].mean():.0%} of the time, down from "
                f"{old[yardstick].mean():.0%}. Look at some before you buy more or train on them.",
            )


def _has_dropped(old: pd.DataFrame, new: pd.DataFrame, yardstick: str, level: float) -> bool:
    """By Fisher's exact test, counting an item once however many labels it has."""
    from scipy.stats import fisher_exact

    before, after = (rows.groupby("item")[yardstick].mean().dropna() for rows in (old, new))
    if min(len(before), len(after)) < FEWEST_LABELS or before.mean() - after.mean() < LEAST_DROP:
        return False
    table = [[round(own.sum()), len(own) - round(own.sum())] for own in (before, after)]
    return bool(fisher_exact(table, alternative="greater").pvalue < level)
