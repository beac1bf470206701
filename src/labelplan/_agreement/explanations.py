"""Plain words for the figures that surprise or mislead."""

from collections.abc import Iterator

from labelplan._agreement import gold
from labelplan._agreement.findings import AgreementFindings
from labelplan._agreement.ratings import explain_leans
from labelplan._agreement.verdict import FEWEST_ITEMS, TENTATIVE_ALPHA
from labelplan._agreement.votes import Votes
from labelplan._core.gold_sample import effective_size
from labelplan._core.intervals import share_bounds
from labelplan._core.wording import count, name_class, name_some

HIGH_AGREEMENT = 0.8
HIGH_CHANCE = 0.6  # two balanced classes give 0.5, so more than this takes a dominant class
SHARED_ERROR_FACTOR = 1.5  # times the rate under independence
PEER_GAP = 0.1  # an annotator surely this far below the pilot's agreement is named
FIRST_OVERLAP = 100  # items to suggest labelling twice
FIRST_AUDIT = 50  # items to suggest that an expert checks


def explain(found: AgreementFindings, votes: Votes) -> tuple[str, ...]:
    """`found` must hold its rating, and its lists in full."""
    return (
        *_undefined(found),
        *_low_alpha(found),
        *_tasks(found),
        *_gold_sample(found, votes),
        *_gold(found, votes),
        *_shared_errors(found),
        *_annotators(found),
        *explain_leans(votes),
        *_votes(found, votes),
        *_scope(found),
    )


def _undefined(found: AgreementFindings) -> Iterator[str]:
    if not found.items_with_two_or_more:
        who = "a second annotator" if found.annotators == 1 else "two annotators"
        yield (
            f"Agreement needs overlap, and no item has two labels. Have {who} label the same "
            f"batch of about {FIRST_OVERLAP} items, blind; `labelplan next --strategy adjudicate` "
            "writes a batch to label twice."
        )
    elif found.krippendorff_alpha is None:
        yield (
            "Raw agreement is 100%, but only one class was used on the shared items of a task, so "
            "chance agreement is 100% too and alpha and kappa are undefined (0/0). That does not "
            "show that the annotators are perfect. Add items of the other classes."
        )


def _low_alpha(found: AgreementFindings) -> Iterator[str]:
    alpha, observed = found.krippendorff_alpha, found.observed_agreement
    if alpha is None or observed is None or alpha >= TENTATIVE_ALPHA:
        return
    chance = (observed - alpha) / (1 - alpha)
    if found.kind == "classes" and observed >= HIGH_AGREEMENT and chance >= HIGH_CHANCE:
        yield (
            f"Annotators agree {observed:.0%} of the time, yet alpha is {alpha:.2f}. The classes "
            f"are skewed: one is so common that chance alone would give about {chance:.0%}, so "
            "alpha rests on the few labels of the rarer classes. That alone is no sign of "
            "careless work. Label more items of the rarer classes twice to see how well those are "
            "recognised."
        )
    elif round(alpha, 2) < 0:
        yield (
            f"Alpha is negative ({alpha:.2f}): annotators disagree more than chance would have "
            "them. Check for swapped codes, or a guideline that they read in opposite ways."
        )
    elif found.rating == "poor":
        yield (
            "Start with the most confused pairs of classes: sharpen the guideline for them, or "
            "merge them. A model can still learn from noisy labels, and `labelplan plan` says what "
            "to buy at the present quality."
        )


def _tasks(found: AgreementFindings) -> Iterator[str]:
    if found.tasks < 2 or found.krippendorff_alpha is None:
        return
    yield (
        f"The coefficients pool {found.tasks:,} tasks, with chance agreement worked out within "
        "each, so telling one task's classes from another's earns no credit."
    )
    weak = [
        f"{task.task} ({task.krippendorff_alpha:.2f})"
        for task in found.by_task
        if task.krippendorff_alpha is not None and task.krippendorff_alpha < TENTATIVE_ALPHA
    ]
    if weak:
        yield f"Alpha is below {TENTATIVE_ALPHA} in {len(weak):,} of the tasks: {name_some(weak)}."


def _gold_sample(found: AgreementFindings, votes: Votes) -> Iterator[str]:
    items = count(found.items_with_gold, "item")
    if found.gold_sample == "weighted" and found.gold_agreement is not None:
        low, high = share_bounds(found.gold_agreement, effective_size(votes.item_weights()))
        yield (
            f"Gold ({items}) is spread unevenly over disputed and agreed items, so each item with "
            "gold is weighted to stand for those whose labels agree as much. Labels then equal "
            f"gold {found.gold_agreement:.0%} of the time (90% interval about {low:.0%} to "
            f"{high:.0%}). This assumes that the items of each kind were chosen for gold at "
            "random. An annotator, class or task with too little gold gets no figure."
        )
    elif found.gold_sample == "biased" and found.gold_coverage == "disputes":
        yield (
            f"Gold covers only disputes, or nearly so ({items}), so no agreement with gold is "
            "shown. Some label is wrong on every dispute, and errors that annotators share stay "
            "unseen. To measure how often they are right, have an expert check about "
            f"{FIRST_AUDIT} of the other items too, chosen at random."
        )
    elif found.gold_sample == "biased":
        yield (
            f"Which items have gold ({items}) depends on how far their labels agree, and some "
            "kinds have too little to allow for that, so no agreement with gold is shown. To "
            f"measure how often annotators are right, have an expert check about {FIRST_AUDIT} of "
            "the other items, chosen at random."
        )


def _gold(found: AgreementFindings, votes: Votes) -> Iterator[str]:
    if found.gold_sample != "biased" and gold.follows_majority(votes):
        yield (
            "Gold seldom or never overrules a majority of the annotators. If it was made from "
            "their labels, agreement with gold overstates how often they are right, and cannot "
            "show errors that they share."
        )
    elif found.gold_coverage == "none" and found.krippendorff_alpha is not None:
        yield (
            "There is no gold to check the labels against. Annotators can be wrong together, so "
            "agreement shows that they are consistent, not that they are right."
        )


def _shared_errors(found: AgreementFindings) -> Iterator[str]:
    errors = found.shared_errors
    if errors is None or errors.observed <= SHARED_ERROR_FACTOR * errors.if_independent:
        return
    least, _ = share_bounds(errors.observed, errors.effective_items or errors.items)
    if least > errors.if_independent:
        yield (
            f"Annotators are wrong together: two of them give the same wrong label on "
            f"{errors.observed:.1%} of the items, going by gold, where independent errors would "
            f"give {errors.if_independent:.1%}. Such errors raise no dispute to adjudicate, and "
            "more votes help less than they would with independent errors. Check the guideline, "
            "and the gold."
        )


def _annotators(found: AgreementFindings) -> Iterator[str]:
    usual = found.observed_agreement or 0.0
    apart = [
        f"{each.annotator} ({each.peer_agreement:.0%})"
        for each in found.by_annotator
        if each.peer_agreement is not None
        and each.labels_with_peers >= FEWEST_ITEMS
        and share_bounds(each.peer_agreement, each.labels_with_peers)[1] < usual - PEER_GAP
    ]
    if apart:
        yield (
            f"Agreement with peers is well below the pilot's {usual:.0%} for {name_some(apart)}. "
            "Review their labels, and whether they were given harder items."
        )


def _votes(found: AgreementFindings, votes: Votes) -> Iterator[str]:
    if lost := [name_class(c.task, c.label) for c in found.by_class if not c.items_won]:
        yield (
            f"There is no consensus example of {name_some(lost)}: no item has it as gold or as "
            "the outright winner of its vote, so a model may never learn it."
        )
    if votes.places is None and (ties := int(votes.open_ties.sum())):
        yield (
            f"The vote is tied, with no gold to settle it, on {count(ties, 'item')}. Send these "
            "for re-checking; `labelplan merge` flags each."
        )


def _scope(found: AgreementFindings) -> Iterator[str]:
    if found.krippendorff_alpha is None:
        return
    if found.kind != "classes":
        yield (
            f"Alpha gives credit for answers that are near each other, as the task is "
            f"{found.kind}. Raw agreement, the unweighted kappas, AC1 and agreement with gold "
            "count only answers that are equal."
        )
    if lone := found.items - found.items_with_two_or_more:
        yield f"Alpha leaves out {count(lone, 'item')} with only one label."
    if found.fleiss_kappa is None:
        yield (
            "Fleiss's kappa is undefined because items have different numbers of labels. Use "
            "alpha, which allows that."
        )
    if found.annotators > 2:
        yield "Cohen's kappa is defined for two annotators, so it is given for each pair."
