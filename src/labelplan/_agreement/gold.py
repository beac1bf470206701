"""What gold covers, and what it shows about errors that annotators share."""

import re

import numpy as np

from labelplan._agreement.findings import SharedErrors
from labelplan._agreement.votes import Votes
from labelplan._core.arrays import NO_LABEL
from labelplan._core.gold_sample import effective_size
from labelplan._core.pilot import Pilot

DISPUTED_WITH_GOLD = 0.9  # selective gold covers disputes when this share of its items are disputed
RARELY_OVERRULED = 0.01
FEWEST_MAJORITIES = 20
_ANSWER_KEY = re.compile(r"gold|ground.?truth", re.I)  # as an annotator's name


def coverage(votes: Votes) -> str:
    if not votes.has_gold.any():
        return "none"
    if votes.has_gold.all():
        return "all"
    disputed = votes.by_item(votes.dissent) > 0
    with_gold = disputed[(votes.gold != NO_LABEL) & (votes.size > 0)]
    mostly_disputes = with_gold.mean() >= DISPUTED_WITH_GOLD
    return "disputes" if mostly_disputes and votes.gold_is_selective else "some"


def shows_an_adjudicator(pilot: Pilot) -> bool:
    """Whether gold is somebody's verdicts: a named adjudicator's, or bought for the disputes.

    Other gold is an answer key. It shows how annotators err, but not that anyone could do better.
    """
    name = pilot.reading.columns.get("adjudicator")
    is_named = name is not None and not _ANSWER_KEY.fullmatch(name)
    return is_named or coverage(Votes.of(pilot)) == "disputes"


def sample(votes: Votes) -> str:
    if not votes.gold_is_selective:
        return "fair"
    return "weighted" if votes.item_weights().any() else "biased"


def shared_errors(votes: Votes) -> SharedErrors | None:
    """None where gold cannot show them: it is no fair sample of the items with two labels."""
    item_weights = votes.item_weights() * (votes.size >= 2)
    if not item_weights.any():
        return None
    judged = votes.keep_labels(item_weights[votes.label_item] > 0)
    weight = item_weights[judged.label_item] / (item_weights.sum() * judged.size[judged.label_item])
    agreeing = weight * (1 - judged.dissent)
    wrong = ~judged.is_near_gold
    together = float(agreeing[wrong].sum())

    # Independent annotators err at the pilot's rate, and spread errors over classes as it does.
    gold = judged.gold[judged.label_item[wrong]]
    _, cell = np.unique(gold * len(votes.classes) + judged.label_class[wrong], return_inverse=True)
    same_class = np.bincount(cell, weight[wrong])[cell] / np.bincount(gold, weight[wrong])[gold]
    return SharedErrors(
        items=int(np.count_nonzero(item_weights)),
        effective_items=effective_size(item_weights),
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
