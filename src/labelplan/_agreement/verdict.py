"""Whether labelling is good enough to scale up."""

from labelplan._agreement.findings import AgreementFindings
from labelplan._core.intervals import Estimate, share_bounds

# Krippendorff (2004): rely on data from 0.8, and draw only tentative conclusions from 0.667.
GOOD_ALPHA = 0.8
TENTATIVE_ALPHA = 0.667
FEWEST_ITEMS = 20  # with two or more labels; a bootstrap of fewer is too unsteady to judge by
MOST_WRONG_AGREEMENTS = 0.1  # past this, agreeing is no longer a sign of being right

_UNDEFINED = "Whether labelling is good enough cannot be judged: {}."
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
        return "undefined", _UNDEFINED.format(cause)
    wrong = _wrong_agreements(found)
    flaw = f"where two annotators agree, gold differs {wrong:.0%} of the time" if wrong else ""
    return _verdict(found, "alpha", Estimate(alpha, low, high), found.items_with_two_or_more, flaw)


def judge_spans(found: AgreementFindings, gold_f1: Estimate | None, items: int) -> tuple[str, str]:
    """The same from pairwise F1, by alpha's bars. `items` have a span and two or more labels."""
    if found.pairwise_f1 is None:
        cause = "no item has two labels" + " and a span" * bool(found.items_with_two_or_more)
        return "undefined", _UNDEFINED.format(cause)
    is_wrong = gold_f1 and gold_f1.high is not None and gold_f1.high < TENTATIVE_ALPHA
    flaw = f"F1 against gold is only {gold_f1.value:.2f}" if gold_f1 and is_wrong else ""
    return _verdict(found, "pairwise F1", found.pairwise_f1, items, flaw)


def _verdict(
    found: AgreementFindings, name: str, figure: Estimate, items: int, flaw: str
) -> tuple[str, str]:
    rating, reason = _rate(figure.low, figure.high, items, flaw)
    scope = ", taking the tasks together" if found.tasks > 1 else ""
    ends = "" if figure.low is None else f" (90% interval {figure.low:.2f} to {figure.high:.2f})"
    return rating, f"{OPENINGS[rating]}{scope}: {name} is {figure.value:.2f}{ends}, {reason}."


def _rate(low: float | None, high: float | None, items: int, flaw: str) -> tuple[str, str]:
    minimum = f"the usual minimum of {TENTATIVE_ALPHA}"
    if items < FEWEST_ITEMS:
        return "unclear", f"from fewer than {FEWEST_ITEMS} items with two or more labels"
    if low is None or high is None:
        return "unclear", "from too few groups of items for an interval"
    if high < TENTATIVE_ALPHA:
        return "poor", f"below {minimum}"
    if flaw:
        return "poor", f"but {flaw}"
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
