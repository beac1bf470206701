"""Labels that look like ratings, where no kind was given."""

from dataclasses import replace

from labelplan._agreement import coefficients
from labelplan._agreement.findings import AgreementFindings
from labelplan._agreement.intervals import alpha_interval
from labelplan._agreement.verdict import judge
from labelplan._agreement.votes import Votes
from labelplan._core.pilot import Pilot, with_warning
from labelplan._kinds import UNSTATED, Ordinal
from labelplan._kinds.ordinal import FEWEST_NUMBERS, looks_like_a_scale

ORDER_SHOWS = 0.05  # the ordinal alpha's lead, from which disputes are plainly near misses
_SAY_WHICH = "Add --kind ordinal if they are ratings, or --kind classes if they are not."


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
    answers = sorted({*pilot.labels["label"].unique(), *pilot.items["gold"].unique()} - {""})
    if pilot.kind != UNSTATED or not answers or not looks_like_a_scale(answers):
        return None
    votes = Votes.of(replace(pilot, kind=Ordinal(), model_labels=pilot.model_labels[:0]))
    # Tasks that number their own classes, as word senses do, each stop at another number.
    shared = all(task.n_classes >= len(answers) - 1 for task in votes.tasks)
    return votes if shared else None
