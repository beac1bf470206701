"""Strata from what models have said of each item, and how many to label in each."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from labelplan._core.arrays import Bools, Floats, Ints
from labelplan._core.names import class_key
from labelplan._estimates.population import Population, holds, kind_spelling

STRATA_A_CLASS, FEWEST_STRATA, MOST_STRATA = 2, 4, 8
SMALLEST_STRATUM = 0.005  # of the items
MOST_SCORED = 20  # classes, the commonest in the models' answers
FEWEST_LABELS = 2  # in a stratum
SAME_REACH = 0.02  # besides chance, between a model's answers on sampled items and on the rest
OTHER_TASK = 100.0  # the distance between two tasks' strata, so that they are the last to merge


@dataclass(frozen=True, eq=False)
class Strata:
    """A partition of the items. For example, those that two models call spam may be one stratum."""

    models: tuple[str, ...]  # whose answers made them
    of_item: Ints  # -1 for an item that is not placed
    centres: Floats  # [stratum, class] the models' mean vote
    tasks: Ints  # [stratum]

    def __len__(self) -> int:
        return len(self.centres)

    @classmethod
    def whole(cls, population: Population) -> Self:
        return cls((), np.zeros(len(population.items), int), np.zeros((1, 1)), np.zeros(1, int))

    def cells(self, labelled: Ints, sizes: Ints) -> Ints:
        """For each stratum, itself or, if it has too few labels, the nearest that has enough."""
        enough = (labelled >= np.minimum(FEWEST_LABELS, sizes)) & (labelled > 0)
        if not enough.any():
            return np.zeros(len(self), int)
        gaps = np.sum((self.centres[:, None] - self.centres[enough]) ** 2, axis=2)
        gaps += OTHER_TASK * (self.tasks[:, None] != self.tasks[enough])
        return np.where(enough, np.arange(len(self)), np.flatnonzero(enough)[gaps.argmin(axis=1)])


def strata_of(population: Population, label: str | None = None, trying: str = "") -> Strata:
    """From the models that have answered the pool. They serve the one class `label`, or else all.

    With a model that is `trying`, and has answered only the sample, just the sample is placed.
    """
    answers = population.pilot.model_labels
    if not (population.is_listed or trying):
        return Strata.whole(population)
    models = sorted({*covering_models(population), *[trying] * bool(trying)})
    placed = population.is_sampled if trying else np.ones(len(population.items), bool)
    votes = _votes(population, answers[answers["annotator"].isin(models)], label, placed)[placed]
    # Items with the same votes go together, and there are far fewer votes than items.
    pattern = pd.DataFrame(votes).groupby(list(range(votes.shape[1]))).ngroup().to_numpy()
    points = votes[np.unique(pattern, return_index=True)[1]]
    most = int(np.clip(STRATA_A_CLASS * votes.shape[1], FEWEST_STRATA, MOST_STRATA))
    leaf = _clusters(points, np.bincount(pattern), most)[pattern]
    task = pd.factorize(population.items["task"][placed], sort=True)[0]
    keys, stratum = np.unique(task * most + leaf, return_inverse=True)
    of_item = np.full(len(placed), -1)
    of_item[placed] = stratum
    centres = np.array([np.bincount(stratum, own) / np.bincount(stratum) for own in votes.T]).T
    return Strata(tuple(models), of_item, centres, keys // most)


def covering_models(population: Population) -> list[str]:
    """The models whose having answered says nothing of whether an item is in the sample."""
    answers, ids = population.pilot.model_labels, population.items["item"]
    return [
        str(model)
        for model, own in answers.groupby("annotator")["item"]
        if population.is_listed and _reaches_alike(ids.isin(own).to_numpy(), population)
    ]


def _reaches_alike(reached: Bools, population: Population) -> bool:
    rows, rest = population.rows[population.sample == 0], reached[~population.is_sampled]
    share = float(rest.mean() if len(rest) else reached.mean())
    error = np.sqrt(share * (1 - share) / max(len(rows), 1))
    gap = abs(reached[rows].mean() - share) if len(rows) else 0.0
    return bool(share > 0.5 and gap <= SAME_REACH + 3 * error)


def _votes(
    population: Population, answers: pd.DataFrame, label: str | None, placed: Bools
) -> Floats:
    """As [item, class], the models' mean vote. A stated doubt is shared among the other classes."""
    kind, ids = population.pilot.kind, pd.Index(population.items["item"])
    codes, given = pd.factorize(answers["label"])
    tally: dict[str, int] = {}
    for answer, n in zip(given, np.bincount(codes).tolist(), strict=True):
        for name in map(class_key, kind.named_in(kind_spelling(answer, kind))):
            tally[name] = tally.get(name, 0) + n
    classes = sorted(sorted(tally, key=lambda name: (-tally[name], name))[:MOST_SCORED])
    scored = [label] if label else classes or [""]
    gives = holds(list(given), scored, kind).astype(np.float32)
    totals, voters = np.zeros((len(ids), len(scored)), np.float32), np.zeros((len(ids), 1))
    for own in answers.groupby("annotator").indices.values():
        rows = ids.get_indexer(pd.Index(answers["item"].iloc[own]))
        votes = gives[codes[own]]
        if "confidence" in answers:
            sure = np.full(len(ids), np.nan)
            sure[rows] = answers["confidence"].to_numpy(float)[own]
            stated = (sure >= 0) & (sure <= 1)
            if _reaches_alike(stated, population) or stated[placed].all():
                doubt = np.where(stated, 1 - sure, 0)[rows, None]
                votes = votes * (1 - doubt) + (1 - votes) * doubt / max(len(classes) - 1, 1)
        totals[rows] += votes
        voters[rows] += 1
    return (totals / np.maximum(voters, 1)).round(2)


def _clusters(points: Floats, sizes: Ints, most: int) -> Ints:
    """Cut, again and again, where that most lessens the variance within. It needs no seed."""
    if len(points) == 1:
        return np.zeros(1, int)
    from sklearn.tree import DecisionTreeRegressor

    tree = DecisionTreeRegressor(
        max_leaf_nodes=most, min_weight_fraction_leaf=SMALLEST_STRATUM, random_state=0
    )
    return pd.factorize(tree.fit(points, points, sizes).apply(points))[0]


def allocate_sample(sizes: Floats, have: Floats, hits: Floats, room: Floats, n: int) -> Ints:
    """How many of `n` more labels go to each stratum, which has `room` for so many.

    The totals follow size * sqrt(sum over classes of q (1 - q)) (Neyman 1934), where q is
    (hits + 1) / (have + 2), so that no stratum looks certain. `hits` is [stratum, class].
    """
    share = (hits + 1) / (have[:, None] + 2)
    pull = sizes * np.sqrt(np.sum(share * (1 - share), axis=1))
    n = int(min(n, room.sum()))
    least = np.minimum(room, min(FEWEST_LABELS, n // max(int(np.count_nonzero(room)), 1)))
    low, high = 0.0, (n + have.max() + 1) / max(pull[pull > 0].min(initial=np.inf), 1e-12)
    for _ in range(60):
        middle = (low + high) / 2
        is_over = np.clip(middle * pull - have, least, room).sum() > n
        low, high = (low, middle) if is_over else (middle, high)
    wanted = np.clip(low * pull - have, least, room)
    counts = np.floor(wanted + 1e-6).astype(int)
    by_remainder = np.argsort(np.where(counts < room, counts - wanted, np.inf), kind="stable")
    counts[by_remainder[: n - counts.sum()]] += 1
    return counts


def by_stratum(stratum: Ints, values: Floats, n_strata: int) -> Floats:
    """Sums of values[item, any] as [stratum, any]."""
    totals = np.zeros((n_strata, values.shape[1]))
    np.add.at(totals, stratum, values)
    return totals
