"""Label once, and buy a second opinion only where the label is in doubt."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from labelplan._core.arrays import NO_LABEL, Floats, Ints
from labelplan._core.price_list import PriceList
from labelplan._core.sources import ADJUDICATOR, ANNOTATORS
from labelplan._state import State
from labelplan._strategies.protocol import Request, Strategy

SHARES = np.arange(0.1, 1.01, 0.05)  # of the items; the least still shows how noisy labels are
CONCENTRATION = 0.6  # assumed: re-checking a share s finds s^0.6 of the errors, 38% in a fifth
ASSUMED_ERRORS = 0.1
PRIOR_ITEMS = 20  # the weight of that assumption


class Selective(Strategy):
    """Its dial is the share of once-labelled items that get a second label."""

    name = "selective"
    action = "label each once, re-checking the doubtful labels and adjudicating disagreements"
    most_per_item = {ANNOTATORS: 2, ADJUDICATOR: 1}
    dial = (0.0, 0.2, 1.0)
    uses_features = True

    def request(self, state: State, new_items: Ints) -> Sequence[Request]:
        unchecked, rechecked = _unchecked(state), int(state.labels.selected.sum())
        due = round(state.setting * (len(unchecked) + rechecked)) - rechecked
        candidates = unchecked[state.can_ask(ANNOTATORS)[unchecked]]
        return [
            Request(state.open_disputes, ADJUDICATOR),
            Request(_most_doubted(state, candidates, due), selected=True),
            Request(new_items, final=True),
        ]

    def choose_setting(self, state: State, prices: PriceList) -> float:
        return best_share(prices, _correctable(state))


def best_share(prices: PriceList, errors: float) -> float:
    """The share of items to re-check, where re-checking all would correct `errors` of them.

    It buys the most effective items for the money. Under label noise e, n items teach about as
    much as n * (1 - 2e)^2 clean ones (Angluin and Laird 1988), and half of disputes fix a label.
    """
    errors = min(errors, 0.4)
    corrected = errors * SHARES**CONCENTRATION
    answers = np.zeros((len(SHARES), len(prices.sources)))
    answers[:, ANNOTATORS], answers[:, ADJUDICATOR] = 1 + SHARES, 2 * corrected
    cost = prices.cost(1, answers)
    return float(SHARES[np.argmax((1 - 2 * (errors - corrected)) ** 2 / cost)])


def _unchecked(state: State) -> Ints:
    return np.flatnonzero((state.count() == 1) & (state.verdicts == NO_LABEL))


def _most_doubted(state: State, candidates: Ints, count: int) -> Ints:
    if count <= 0:
        return candidates[:0]
    if count >= len(candidates):
        return candidates
    labelled, labels = np.flatnonzero(state.consensus != NO_LABEL), state.labels
    place = np.zeros(state.n_items, int)
    place[labelled] = np.arange(len(labelled))
    chances, current = state.predict_proba(labelled), state.consensus[labelled]
    score = doubt(chances, current, place[labels.item], labels.annotator, labels.label)
    draws = np.zeros(state.n_items)
    draws[labels.item] = labels.tie_break
    return candidates[np.lexsort((draws[candidates], -score[place[candidates]]))[:count]]


def _correctable(state: State) -> float:
    """The share of first labels that re-checking all would correct, judged by those checked."""
    labels, first = state.labels, np.full(state.n_items, NO_LABEL)
    first[labels.item[::-1]] = labels.label[::-1]
    changed = (state.disagreed & (state.consensus != first)).astype(float)
    changed[state.open_disputes] = 0.5  # either label may yet win
    corrected = changed.sum()
    rechecked = int(labels.selected.sum())
    at_random = np.count_nonzero(state.count() > 1) - rechecked
    chosen_from = rechecked + len(_unchecked(state))
    covered = at_random + chosen_from * (rechecked / max(chosen_from, 1)) ** CONCENTRATION
    return float((corrected + ASSUMED_ERRORS * PRIOR_ITEMS) / (covered + PRIOR_ITEMS))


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
