"""What gold covers, and what it shows about errors that annotators share."""

import numpy as np

from labelplan._agreement.findings import SharedErrors
from labelplan._agreement.votes import Votes
from labelplan._core.arrays import NO_LABEL

# Gold is taken to cover disputes when nearly all its items are disputed and most others are not.
DISPUTED_WITH_GOLD = 0.9
DISPUTED_WITHOUT_GOLD = 0.5
RARELY_OVERRULED = 0.01
FEWEST_MAJORITIES = 20


def coverage(votes: Votes) -> str:
    if not votes.has_gold.any():
        return "none"
    if votes.has_gold.all():
        return "all"
    disputed = votes.by_item(votes.dissent) > 0
    with_gold = disputed[(votes.gold != NO_LABEL) & (votes.size > 0)]
    without = disputed[(votes.gold == NO_LABEL) & (votes.size >= 2)]
    picked = len(without) > 0 and without.mean() <= DISPUTED_WITHOUT_GOLD
    return "disputes" if picked and with_gold.mean() >= DISPUTED_WITH_GOLD else "some"


def shared_errors(votes: Votes) -> SharedErrors | None:
    """None where gold cannot show them: it covers no item with two labels, or only disputes."""
    judged = votes.keep_labels(votes.has_gold & votes.has_peers)
    items = int((judged.size > 0).sum())
    if not items or coverage(votes) == "disputes":
        return None
    weight = 1 / (items * judged.size[judged.label_item])
    agreeing = weight * (1 - judged.dissent)
    wrong = ~judged.equals_gold
    together = float(agreeing[wrong].sum())

    # Independent annotators err at the pilot's rate, and spread errors over classes as it does.
    gold = judged.gold[judged.label_item[wrong]]
    _, cell = np.unique(gold * len(votes.classes) + judged.label_class[wrong], return_inverse=True)
    same_class = np.bincount(cell, weight[wrong])[cell] / np.bincount(gold, weight[wrong])[gold]
    return SharedErrors(
        items=items,
        observed=together,
        if_independent=float(weight[wrong].sum() * (weight[wrong] @ same_class)),
        share_of_agreements=together / float(agreeing.sum()) if agreeing.any() else None,
    )


def follows_majority(votes: Votes) -> bool:
    """Whether gold all but never overrules an outright majority, as when it is made from one."""
    majority = votes.has_gold & votes.has_peers & (2 * votes.support > votes.size[votes.label_item])
    items = (votes.by_item(majority) > 0).sum()
    overruled = (votes.by_item(majority & ~votes.equals_gold) > 0).sum()
    return bool(items >= FEWEST_MAJORITIES and overruled <= RARELY_OVERRULED * items)
