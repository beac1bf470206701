"""Label once, and buy a second opinion only where the label is in doubt."""

from collections.abc import Sequence

import numpy as np

from labelplan._annotators.doubt import doubt
from labelplan._core.arrays import NO_LABEL, Ints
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
