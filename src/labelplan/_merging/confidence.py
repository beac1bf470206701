"""How far a merged label can be trusted, in a sense that the pilot itself can check."""

import numpy as np

from labelplan._agreement import coefficients
from labelplan._agreement.votes import Votes
from labelplan._core.arrays import Floats, Ints

PRIOR_DISAGREEMENT = 4.0  # draws a task's alpha toward the pilot's, with the weight of a few items


def label_confidence(votes: Votes, classes: Ints) -> Floats:
    """For each item, the chance that one more annotator would give it its class in `classes`.

    The chance of being *right* cannot be had from votes alone: annotators share errors, and a
    model that assumes otherwise is all but certain after a few votes.

    Each item's class shares are taken to be Dirichlet about its task's. Alpha estimates the
    correlation of two labels on an item, 1 / (1 + concentration) (Mosimann 1962), and the
    Dirichlet-multinomial's predictive rule does the rest. Without overlap, alpha is set to 0.5.
    """
    sums = coefficients.krippendorff(votes)
    pooled = (sums.observed.sum() + 1) / (sums.expected.sum() + 2)
    noise = (sums.observed + PRIOR_DISAGREEMENT * pooled) / (sums.expected + PRIOR_DISAGREEMENT)
    alpha = np.maximum(1 - noise, 0)[votes.item_task]

    # Add-one smoothing, with room for one class not seen yet, keeps every share below 1.
    labels = np.bincount(votes.label_class, minlength=len(votes.classes)) + 1
    share = (labels / (votes.classes_by_task(labels) + 1)[votes.class_task])[classes]
    support = votes.by_item(votes.label_class == classes[votes.label_item])
    weight = np.maximum(alpha * votes.size + 1 - alpha, 1e-12)
    return np.asarray((alpha * support + (1 - alpha) * share) / weight)
