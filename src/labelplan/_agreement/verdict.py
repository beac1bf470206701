"""Whether labelling is good enough to scale up."""

from labelplan._agreement.findings import AgreementFindings
from labelplan._core.intervals import share_bounds

# Krippendorff (2004): rely on data from 0.8, and draw only tentative conclusions from 0.667.
GOOD_ALPHA = 0.8
TENTATIVE_ALPHA = 0.667
FEWEST_ITEMS = 20  # with two or more labels; a bootstrap of fewer is too unsteady to judge by
MOST_WRONG_AGREEMENTS = 0.1  # past this, agreeing is no longer a sign of being right

OPENINGS = {
    "good": "Labelling is good enough to scale up",
    "tentative": "Labelling is good enough to scale up with spot checks",
    "unclear": "It is not yet clear whether labelling is good enough to scale up",
    "poor": "Labelling should improve before you scale up",
}


def judge(found: AgreementFindings) -> tuple[str, str]:
    """A rating and one sentence, both from alpha's interval and not from its point."""
    alpha, low, high = found.krippendorff_alpha, found.alpha_low, found.alpha_high
    if alpha is None or low is None or high is None:
        cause = (
            "the items with two or more labels show only one class"
            if found.items_with_two_or_more
            else "no item has two labels"
        )
        return "undefined", f"Whether labelling is good enough cannot be judged: {cause}."
    rating, reason = _rate(found, low, high)
    scope = ", taking the tasks together" if found.tasks > 1 else ""
    figure = f"alpha is {alpha:.2f} (90% interval {low:.2f} to {high:.2f})"
    return rating, f"{OPENINGS[rating]}{scope}: {figure}, {reason}."


def _rate(found: AgreementFindings, low: float, high: float) -> tuple[str, str]:
    minimum = f"the usual minimum of {TENTATIVE_ALPHA}"
    if found.items_with_two_or_more < FEWEST_ITEMS:
        return "unclear", f"from fewer than {FEWEST_ITEMS} items with two or more labels"
    if high < TENTATIVE_ALPHA:
        return "poor", f"below {minimum}"
    if wrong := _wrong_agreements(found):
        return "poor", f"but where two annotators agree, gold differs {wrong:.0%} of the time"
    if low < TENTATIVE_ALPHA:
        return "unclear", f"so it may lie on either side of {minimum}"
    if low < GOOD_ALPHA:
        return "tentative", f"above {minimum} but not surely above {GOOD_ALPHA}"
    return "good", f"above the usual bar of {GOOD_ALPHA}"


def _wrong_agreements(found: AgreementFindings) -> float | None:
    """How often gold contradicts an agreement, where that is surely too often."""
    errors = found.shared_errors
    if errors is None or not errors.share_of_agreements:
        return None
    least, _ = share_bounds(errors.share_of_agreements, errors.effective_items or errors.items)
    return errors.share_of_agreements if least > MOST_WRONG_AGREEMENTS else None
