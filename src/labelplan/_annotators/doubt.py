"""How likely each item's label is to be wrong."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from labelplan._core.arrays import Floats, Ints

TYPICAL_SKILL = 0.7  # the chance that an annotator knows, rather than guesses
SKILL_RANGE = (0.05, 0.95)
AMBIGUITY_WEIGHT = 0.05


class _Labels(NamedTuple):
    item: Ints
    annotator: Ints
    label: Ints


def doubt(chances: Floats, current: Ints, item: Ints, annotator: Ints, label: Ints) -> Floats:
    """A score for each item: the higher, the more a second opinion is worth.

    It is mainly the chance that the `current` label is wrong, given a model's out-of-fold
    `chances`, the labels so far and who gave them (label and model uncertainty: Sheng, Provost and
    Ipeirotis 2008). Items that the model finds ambiguous rank higher (Dligach and Palmer 2011).
    The last three arguments have an entry for each label.
    """
    votes, (n_items, n_classes) = _Labels(item, annotator, label), chances.shape
    if n_classes == 1:
        return np.zeros(n_items)
    typical = np.full(len(votes.item), TYPICAL_SKILL)
    skill = _skills(_evidence(chances, votes, typical), votes, _weights(typical, n_classes))
    chances = softmax(_evidence(chances, votes, skill), axis=1)
    second, best = np.sort(chances, axis=1)[:, -2:].T
    score: Floats = 1 - chances[np.arange(n_items), current] + AMBIGUITY_WEIGHT * (second - best)
    return score


def _weights(skill: Floats, n_classes: int) -> Floats:
    """The log-likelihood ratio that one vote adds to its class."""
    return np.log1p(skill * n_classes / (1 - skill))


def _evidence(chances: Floats, votes: _Labels, skill: Floats) -> Floats:
    total = np.log(np.maximum(chances, 1e-9), dtype=np.float64)
    np.add.at(total, (votes.item, votes.label), _weights(skill, chances.shape[1]))
    return total


def _skills(evidence: Floats, votes: _Labels, weights: Floats) -> Floats:
    """The skill behind each vote, from how well its annotator matches the model and the others.

    That match, beyond what unrelated answers would get, is proportional to skill. Annotators with
    few votes are drawn toward the mean (Efron and Morris 1975).
    """
    each = np.arange(len(votes.item))
    others = evidence[votes.item]
    others[each, votes.label] -= weights
    chances = softmax(others, axis=1)
    match = chances[each, votes.label] - chances.mean(axis=0)[votes.label]
    if match.mean() <= 0:
        return np.full(len(each), TYPICAL_SKILL)
    _, annotator, n = np.unique(votes.annotator, return_inverse=True, return_counts=True)
    lead = np.bincount(annotator, match) / n - match.mean()
    between = max(0.0, (n @ lead**2 - len(n) * match.var()) / n.sum())
    lead *= between / (between + match.var() / n + 1e-12)
    skill: Floats = np.clip(TYPICAL_SKILL * (1 + lead / match.mean()), *SKILL_RANGE)[annotator]
    return skill
