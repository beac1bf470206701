"""What only ratings have: weighted kappa, near misses, and each annotator's lean."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from labelplan._agreement import coefficients
from labelplan._agreement.findings import AgreementFindings
from labelplan._agreement.verdict import FEWEST_ITEMS
from labelplan._agreement.votes import Votes, defined, ratio
from labelplan._core.arrays import Floats
from labelplan._core.wording import name_some
from labelplan._kinds import Ordinal

NOTABLE_LEAN = 0.4  # of the standard deviation of all ratings
CLEAR = 2.5  # standard errors, since every annotator is looked at


def with_rating_figures(found: AgreementFindings, votes: Votes) -> AgreementFindings:
    if not isinstance(kind := votes.kind, Ordinal):  # a pilot with no label that measures
        return found
    leans = dict(zip(votes.annotators, map(defined, _leans(votes)[0]), strict=True))
    pairs = [own for own in found.by_pair if own.weighted_kappa is not None]
    kappas, shared = [own.weighted_kappa or 0.0 for own in pairs], [own.items for own in pairs]
    return replace(
        found,
        ordinal_alpha=found.krippendorff_alpha,
        weighted_kappa=float(np.average(kappas, weights=shared)) if pairs else None,
        tolerance=float(kind.tolerance),
        within_tolerance=_within_tolerance(votes, kind),
        by_annotator=tuple(replace(own, lean=leans[own.annotator]) for own in found.by_annotator),
    )


def explain_leans(votes: Votes) -> Iterator[str]:
    if votes.places is None or not votes.has_peers.any():
        return
    lean, error = _leans(votes)
    least = np.maximum(NOTABLE_LEAN * votes.places[votes.label_class].std(), CLEAR * error)
    notable = (np.abs(lean) > least) & (votes.by_annotator(votes.has_peers) >= FEWEST_ITEMS)
    order = np.argsort(-np.abs(lean), kind="stable")
    if names := [f"{votes.annotators[a]} ({lean[a]:+.1f})" for a in order if notable[a]]:
        yield (
            "On the same items, these annotators rate higher or lower than their peers by the "
            f"points shown: {name_some(names)}. An example for each rating helps to align them."
        )


def _leans(votes: Votes) -> tuple[Floats, Floats]:
    """By how much each annotator rates above the mean of an item's others, and the error."""
    assert votes.places is not None
    own, peers = votes.places[votes.label_class], votes.size[votes.label_item] - 1
    others = (votes.by_item(own)[votes.label_item] - own) / np.maximum(peers, 1)
    gaps, n = (own - others) * votes.has_peers, votes.by_annotator(votes.has_peers)
    lean = ratio(votes.by_annotator(gaps), n)
    variance = np.maximum(ratio(votes.by_annotator(gaps**2), n) - lean**2, 0)
    return lean, np.sqrt(ratio(variance, n))


def _within_tolerance(votes: Votes, kind: Ordinal) -> float | None:
    """As raw agreement, with near misses counted in."""
    far = [np.zeros(0)]
    for task in votes.tasks:
        counts = task.counts()
        far.append(((counts @ ~kind.near_misses(task.classes)) * counts).sum(axis=1))
    shares = np.concatenate(far) / np.maximum(votes.size * (votes.size - 1), 1)
    sums = votes.items_by_task(shares), votes.items_by_task(votes.size >= 2)
    return coefficients.Disagreement(*sums).pooled()
