"""Label once, and buy a second opinion only where the label is in doubt."""

from dataclasses import dataclass, field

import numpy as np

from labelplan._annotators import Votes, doubt
from labelplan._core.arrays import Ints
from labelplan._core.prices import Prices
from labelplan._strategies.protocol import Ledger, Offer, Strategy

SHARES = np.arange(0.1, 1.01, 0.05)  # of the items; the least still shows how noisy labels are
CONCENTRATION = 0.6  # assumed: re-checking a share s finds s^0.6 of the errors, 38% in a fifth
ASSUMED_ERRORS = 0.1
PRIOR_ITEMS = 20
FIRST_ROUND = 40  # items; a model of fewer has no useful doubts
LEFTOVER_ROUNDS = 5


def best_share(prices: Prices, errors: float) -> float:
    """The share of items to re-check, where re-checking all would correct `errors` of them.

    It buys the most effective items for the money. Under label noise e, n items teach about as
    much as n * (1 - 2e)^2 clean ones (Angluin and Laird 1988), and half of disputes fix a label.
    """
    errors = min(errors, 0.4)
    corrected = errors * SHARES**CONCENTRATION
    cost = (
        prices.item_cost() + SHARES * prices.label_price + 2 * corrected * prices.adjudication_price
    )
    return float(SHARES[np.argmax((1 - 2 * (errors - corrected)) ** 2 / cost)])


class Selective(Strategy):
    """Works in rounds that grow: new items, then second labels for the most doubted so far."""

    name = "selective"
    action = "label each once, re-checking the doubtful labels and adjudicating disagreements"
    most_labels = 2
    on_dispute = "adjudicate"
    rechecks = True

    def __init__(self, share: float | None = None) -> None:
        """With a `share`, re-check just that many, and buy nothing more once items run out."""
        self.share = share

    def buy(self, offer: Offer, prices: Prices) -> Ledger:
        work = _Work(offer, offer.votes[:0, 0])
        for size in round_sizes(len(offer)):
            work.label_up_to(size)
            work.recheck_up_to(round(size * (self.share or best_share(prices, work.errors()))))
        planned = sum(map(len, work.steps))
        if self.share is None:
            for count in np.linspace(len(work.rechecked), len(offer), LEFTOVER_ROUNDS + 1)[1:]:
                work.recheck_up_to(round(count))
        item, label, is_recheck, adjudications = np.concatenate(work.steps).T
        ones = np.ones_like(item)
        return Ledger(item, label, ones, adjudications, ones, is_recheck, planned)


def round_sizes(n_items: int) -> list[int]:
    """How many items have been bought at the end of each round: twice as many every two."""
    sizes = [round(n_items / 2 ** (back / 2)) for back in range(40, 0, -1)]
    return [size for size in sizes if size >= FIRST_ROUND] + [n_items]


@dataclass
class _Work:
    offer: Offer
    current: Ints  # the label of each item bought
    rechecked: Ints = field(default_factory=lambda: np.empty(0, int))
    steps: list[Ints] = field(default_factory=list)  # rows: item, label, is_recheck, adjudications

    def label_up_to(self, size: int) -> None:
        new = np.arange(len(self.current), size)
        self.current = np.concatenate([self.current, self.offer.votes[new, 0]])
        self.steps.append(np.column_stack([new, self.current[new], 0 * new, 0 * new]))

    def recheck_up_to(self, count: int) -> None:
        if count <= len(self.rechecked):
            return
        offer = self.offer
        assert offer.believe is not None
        item = np.concatenate([np.arange(len(self.current)), self.rechecked])
        turn = (np.arange(len(item)) >= len(self.current)).astype(int)
        votes = Votes(item, offer.annotators[item, turn], offer.votes[item, turn])
        score = doubt(offer.believe(self.current), votes, self.current)
        score[self.rechecked] = -np.inf
        chosen = np.argsort(-score, kind="stable")[: count - len(self.rechecked)]
        differ = offer.votes[chosen, 1] != self.current[chosen]
        self.current[chosen[differ]] = offer.verdicts[chosen[differ]]
        self.rechecked = np.concatenate([self.rechecked, chosen])
        self.steps.append(np.column_stack([chosen, self.current[chosen], 0 * chosen + 1, differ]))

    def errors(self) -> float:
        """The share of first labels that re-checking all would correct, judged by those done."""
        done = self.rechecked
        corrected = np.count_nonzero(self.current[done] != self.offer.votes[done, 0])
        covered = len(self.current) * (len(done) / len(self.current)) ** CONCENTRATION
        return float((corrected + ASSUMED_ERRORS * PRIOR_ITEMS) / (covered + PRIOR_ITEMS))
