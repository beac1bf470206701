"""Gathers every figure, judges them, and caps the long lists."""

from collections.abc import Callable
from dataclasses import replace

from labelplan._agreement import breakdowns, coefficients, gold
from labelplan._agreement.breakdowns import with_class_figures
from labelplan._agreement.explanations import explain
from labelplan._agreement.findings import MOST_ROWS, AgreementFindings
from labelplan._agreement.intervals import alpha_interval, extra_items
from labelplan._agreement.ratings import with_ordinal_view, with_rating_figures
from labelplan._agreement.spans import measure_spans
from labelplan._agreement.verdict import judge
from labelplan._agreement.votes import Votes
from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot
from labelplan._core.sampling import measured_part
from labelplan._kinds import Classes, Kind, MultiLabel, Ordinal, Spans

NARROWEST_WIDTH = 0.001

_Measure = Callable[[AgreementFindings, Pilot, Votes, int], AgreementFindings]  # from the counts


def measure_agreement(
    pilot: Pilot, *, seed: int = 0, alpha_width: float = 0.1
) -> AgreementFindings:
    """Measure any pilot, however thin. `alpha_width` is the interval width to size overlap for."""
    if not NARROWEST_WIDTH <= alpha_width <= 1:
        raise InputError(
            f"The width for alpha's interval is {alpha_width}. Give one from {NARROWEST_WIDTH} to "
            "1, such as 0.1."
        )
    n_labels, pilot = len(pilot.labels), measured_part(pilot)
    votes = Votes.of(pilot)
    counts = AgreementFindings(
        explanations=_not_random(n_labels - len(pilot.labels)),
        kind=pilot.kind.name,
        items=int((votes.size > 0).sum()),
        labels=len(votes.label_item),
        annotators=len(votes.annotators),
        tasks=len(votes.tasks),
        classes=len(votes.classes),
        items_with_two_or_more=int((votes.size >= 2).sum()),
        alpha_width=float(alpha_width),
        items_with_gold=int((votes.by_item(votes.has_gold) > 0).sum()),
        gold_coverage=gold.coverage(votes),
        gold_sample=gold.sample(votes),
    )
    measure = next(own for kind, own in _MEASURES.items() if isinstance(pilot.kind, kind))
    return measure(counts, pilot, votes, seed)


def _by_alpha(*further: Callable[[AgreementFindings, Votes], AgreementFindings]) -> _Measure:
    """For a kind whose answers are compared whole: the coefficients, and its `further` figures."""

    def measure(
        counts: AgreementFindings, pilot: Pilot, votes: Votes, seed: int
    ) -> AgreementFindings:
        found = _coefficients(replace(counts, explanations=()), pilot, votes, seed)
        for add in further:
            found = add(found, votes)
        rating, verdict = judge(found)
        found = with_ordinal_view(replace(found, rating=rating, verdict=verdict), pilot, seed)
        explanations = (*found.explanations, *counts.explanations, *explain(found, votes))
        return _cap(replace(found, explanations=explanations))

    return measure


def _with_nominal_alpha(found: AgreementFindings, votes: Votes) -> AgreementFindings:
    return replace(found, nominal_alpha=coefficients.krippendorff(votes).pooled())


_MEASURES: dict[type[Kind], _Measure] = {
    Classes: _by_alpha(),
    Ordinal: _by_alpha(_with_nominal_alpha, with_rating_figures),
    MultiLabel: _by_alpha(_with_nominal_alpha, with_class_figures),
    Spans: measure_spans,
    Kind: _by_alpha(_with_nominal_alpha),
}


def _not_random(n_labels: int) -> tuple[str, ...]:
    note = (
        f"These figures leave out {n_labels:,} labels that are on picked items or were bought as "
        "re-checks. Such items are harder than most, so only the random ones measure."
    )
    return (note,) if n_labels else ()


def _coefficients(
    counts: AgreementFindings, pilot: Pilot, votes: Votes, seed: int
) -> AgreementFindings:
    interval, width = alpha_interval(votes, seed), counts.alpha_width
    tasks = breakdowns.by_task(votes)
    pairs, pairs_left_out = breakdowns.by_pair(votes)
    confused, confusions_left_out = breakdowns.confusions(pilot, votes)
    return replace(
        counts,
        observed_agreement=coefficients.raw(votes).pooled(),
        krippendorff_alpha=coefficients.alpha(votes).pooled(),
        alpha_low=interval[0] if interval else None,
        alpha_high=interval[1] if interval else None,
        extra_items_for_width=extra_items(votes, interval, width, seed) if interval else None,
        fleiss_kappa=coefficients.fleiss(votes).pooled(),
        cohen_kappa=pairs[0].cohen_kappa if pairs and len(votes.annotators) == 2 else None,
        gwet_ac1=coefficients.gwet(votes).pooled(),
        gold_agreement=coefficients.against_gold(votes, votes.item_weights()).pooled(),
        shared_errors=gold.shared_errors(votes),
        task_means=breakdowns.task_means(tasks),
        by_task=tuple(tasks),
        by_class=tuple(breakdowns.by_class(votes)),
        by_annotator=tuple(breakdowns.by_annotator(votes)),
        by_pair=pairs,
        confusions=confused,
        pairs_left_out=pairs_left_out,
        annotators_not_paired=max(len(votes.annotators) - breakdowns.MOST_PAIRED, 0),
        confusions_left_out=confusions_left_out,
    )


def _cap(found: AgreementFindings) -> AgreementFindings:
    return replace(
        found,
        by_task=found.by_task[:MOST_ROWS],
        by_class=found.by_class[:MOST_ROWS],
        by_annotator=found.by_annotator[:MOST_ROWS],
        tasks_left_out=len(found.by_task[MOST_ROWS:]),
        classes_left_out=len(found.by_class[MOST_ROWS:]),
        annotators_left_out=len(found.by_annotator[MOST_ROWS:]),
    )
