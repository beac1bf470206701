"""What only ratings have, such as near misses and leans, and labels that only look like them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from labelplan._agreement import coefficients
from labelplan._agreement.findings import AgreementFindings
from labelplan._agreement.intervals import alpha_interval
from labelplan._agreement.verdict import FEWEST_ITEMS, judge
from labelplan._agreement.votes import Votes, defined, ratio
from labelplan._core.arrays import Floats
from labelplan._core.pilot import Pilot, with_warning
from labelplan._core.wording import name_some
from labelplan._kinds import UNSTATED, Ordinal
from labelplan._kinds.ordinal import FEWEST_NUMBERS, looks_like_a_scale

NOTABLE_LEAN = 0.4  # of the standard deviation of all ratings
CLEAR = 2.5  # standard errors, since every annotator is looked at
ORDER_SHOWS = 0.05  # the ordinal alpha's lead, from which disputes are plainly near misses
_SAY_WHICH = "Add --kind ordinal if they are ratings, or --kind classes if they are not."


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


def with_ordinal_view(found: AgreementFindings, pilot: Pilot, seed: int) -> AgreementFindings:
    """The ordinal alpha beside the nominal, and no verdict that rests on which is right."""
    votes = _as_ratings(pilot)
    if votes is None or (interval := alpha_interval(votes, seed)) is None:
        return found
    nominal, ordinal = found.krippendorff_alpha, coefficients.alpha(votes).pooled()
    low, high = interval
    ordered = replace(found, krippendorff_alpha=ordinal, alpha_low=low, alpha_high=high)
    both = f"alpha is {nominal:.2f} if they are unordered classes, and {ordinal:.2f} if ratings"
    found = replace(found, nominal_alpha=nominal, ordinal_alpha=ordinal)
    if judge(ordered)[0] == found.rating:
        return replace(found, explanations=(f"The labels look like a scale: {both}. {_SAY_WHICH}",))
    return replace(
        found,
        rating="unclear",
        verdict=f"The verdict depends on what the labels are, which look like a scale: {both}.",
        explanations=(_SAY_WHICH,),
    )


def may_be_ordered(pilot: Pilot) -> bool:
    """Numbers are often mere codes, as they are if disputes show no sign of an order."""
    if (votes := _as_ratings(pilot)) is None:
        return pilot.labels["label"].nunique() < FEWEST_NUMBERS  # too few labels to tell
    ordinal, nominal = coefficients.alpha(votes).pooled(), coefficients.krippendorff(votes).pooled()
    return ordinal is None or nominal is None or ordinal >= nominal + ORDER_SHOWS


def with_scale_warning(pilot: Pilot) -> Pilot:
    if _as_ratings(pilot) is None or not may_be_ordered(pilot):
        return pilot
    return with_warning(
        pilot,
        "The labels look like a scale, but were taken as unordered classes, so a near miss counts "
        f"as much as a far one. {_SAY_WHICH}",
    )


def _as_ratings(pilot: Pilot) -> Votes | None:
    answers = pilot.distinct_answers
    if pilot.kind != UNSTATED or not answers or not looks_like_a_scale(answers):
        return None
    votes = Votes.of(replace(pilot, kind=Ordinal(), model_labels=pilot.model_labels[:0]))
    # Tasks that number their own classes, as word senses do, each stop at another number.
    shared = all(task.n_classes >= len(answers) - 1 for task in votes.tasks)
    return votes if shared else None
