"""The report of agreement."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from labelplan._agreement import AgreementFindings
from labelplan._agreement.findings import DisputedSentence, Marks, SpanAgreement
from labelplan._core.basis import Basis
from labelplan._core.intervals import Estimate
from labelplan._core.pilot import Reading
from labelplan._core.wording import count, decimal, percent
from labelplan._report.common import cautions, reading_line, sources_table
from labelplan._report.page import Block, Fact, MarkedText, Page, Piece, Section, Table

GOLD_NOTES = {
    "weighted": "Figures against gold are weighted, as gold is not a random sample of the items.",
    "biased": "Gold is not a random sample of the items, so it cannot measure accuracy.",
}


class _View(NamedTuple):
    """What a page shows of one kind's findings."""

    facts: list[Fact]
    figures: Table
    sections: list[Section]


def agreement_page(found: AgreementFindings, reading: Reading) -> Page:
    facts, figures, sections = _view(found)
    return Page(
        title="Agreement",
        answer=found.verdict,
        facts=[Fact("Labels read", f"{found.labels:,}", _counts(found)), *facts],
        sections=[Section("", [figures, list(found.explanations)]), *sections],
        reading=reading_line(reading),
        cautions=cautions(reading, Basis()),
    )


def agreement_summary(found: AgreementFindings) -> list[Block]:
    """The verdict, the overall figures, their explanations and the most confused labels."""
    figures = _view(found).figures
    verdict = found.verdict * (found.rating != "poor")  # which a plan gives as a warning
    return [verdict, figures, list(found.explanations), *_confusions(found, most=3)]


def _view(found: AgreementFindings) -> _View:
    views: dict[str, Callable[[AgreementFindings], _View]] = {
        "classes": partial(_by_alpha, rows=_class_rows),
        "ordinal": partial(_by_alpha, rows=_rating_rows, distance=", ordinal"),
        "multi-label": partial(_by_alpha, distance=", MASI", answer="answer"),
        "spans": _of_spans,
    }
    return views.get(found.kind, _by_alpha)(found)


def _class_rows(found: AgreementFindings) -> list[list[str]]:
    ordinal = ["Alpha if the labels are ratings", decimal(found.ordinal_alpha)]
    return [*[ordinal] * (found.ordinal_alpha is not None), *_kappas(found), _gold_row(found)]


def _graded_rows(found: AgreementFindings, *more: list[str]) -> list[list[str]]:
    nominal = ["Alpha if only equal answers count", decimal(found.nominal_alpha)]
    return [nominal, *more, _gold_row(found), *_kappas(found)]


def _rating_rows(found: AgreementFindings) -> list[list[str]]:
    mean = ", mean over pairs" * (found.annotators > 2)
    return _graded_rows(
        found,
        [f"Weighted kappa{mean}", decimal(found.weighted_kappa)],
        [f"Ratings at most {found.tolerance or 0:g} apart", percent(found.within_tolerance)],
    )


def _kappas(found: AgreementFindings) -> list[list[str]]:
    return [
        ["Fleiss's kappa", decimal(found.fleiss_kappa)],
        ["Cohen's kappa", decimal(found.cohen_kappa)],
        ["Gwet's AC1", decimal(found.gwet_ac1)],
    ]


def _by_alpha(
    found: AgreementFindings,
    rows: Callable[[AgreementFindings], list[list[str]]] = _graded_rows,
    distance: str = "",
    answer: str = "class",
) -> _View:
    alpha = found.krippendorff_alpha
    interval = None if alpha is None else Estimate(alpha, found.alpha_low, found.alpha_high)
    means, mean = found.task_means, ", mean over tasks" if found.tasks > 1 else ""
    figures = [
        ["Raw agreement", percent(found.observed_agreement)],
        [f"Krippendorff's alpha{distance} (90% range)", _ranged(interval)],
        *rows(found),
        [f"Share of the commonest {answer}{mean}", percent(means.commonest_class_share)],
        [f"Classes{mean}", "n/a" if means.classes is None else f"{means.classes:.3g}"],
    ]
    note = _with_gold_note(_counts(found), found)
    if found.tasks > 1:
        note += f" Raw agreement as a mean over tasks is {percent(means.observed_agreement)}."
    facts = [
        Fact("Raw agreement", percent(found.observed_agreement, 0), "Of two labels for one item."),
        Fact("Alpha", decimal(alpha), "Beyond chance: 0 is none, 1 is perfect."),
    ]
    sections = [
        Section("By source", sources_table(found.by_source)),
        Section("Most confused labels", _confusions(found)),
        Section("By annotator", [_annotators(found)]),
        Section("By class", [_classes(found)]),
        Section("By task", [_tasks(found)] if found.tasks > 1 else []),
        Section("By pair of annotators", [_pairs(found)], in_terminal=found.annotators > 2),
    ]
    return _View(facts, Table(["Measure", "Value"], figures, note=note), sections)


def _value(figure: Estimate | None) -> str:
    return decimal(figure.value if figure else None)


def _ranged(figure: Estimate | None) -> str:
    if figure is None or figure.low is None:
        return _value(figure)
    return f"{decimal(figure.value)} ({decimal(figure.low)} to {decimal(figure.high)})"


def _of_spans(found: AgreementFindings) -> _View:
    if (spans := found.spans) is None:
        raise ValueError("The findings on spans are missing.")
    exact, overlap, causes = found.pairwise_f1, found.pairwise_f1_overlap, vars(spans.disagreements)
    facts = [
        Fact("Pairwise F1", _value(exact), "The same words and the same type."),
        Fact("With overlaps", _value(overlap), "Whatever the boundaries."),
    ]
    figures = [
        ["Pairwise F1, exact (90% range)", _ranged(exact)],
        ["Pairwise F1, overlapping (90% range)", _ranged(overlap)],
        ["F1 against gold (90% range)", _ranged(spans.gold_f1)],
        ["Spans", f"{spans.spans:,}"],
        ["Spans that nest or overlap", f"{spans.nested:,}"],
        ["Answers with nothing to mark", f"{spans.empty_answers:,}"],
    ]
    split = [
        [name.capitalize(), f"{n:,}", percent(n / sum(causes.values()), 0)]
        for name, n in causes.items()
        if n
    ]
    pairs = "Counted for each pair of annotators on each item."
    people, models = _left_out(found.annotators_left_out), "A model's F1 is with each person."
    key = "Dashed marks, in orange, are those that not everyone made." * bool(spans.disputes)
    sections = [
        Section("Disagreements", [Table(["Cause", "Count", "Share"], split, note=pairs)]),
        Section("By type", [_span_table("Type", spans.by_type)]),
        Section("By annotator", [_span_table("Annotator", spans.by_annotator, people)]),
        Section("By model", [_span_table("Model", spans.by_model, models)]),
        Section("By task", [_span_table("Task", spans.by_task)]),
        Section(
            "Disputed sentences", [key, *map(_side_by_side, spans.disputes)], in_terminal=False
        ),
    ]
    note = _with_gold_note(_counts(found), found)
    return _View(facts, Table(["Measure", "Value"], figures, note=note), sections)


def _span_table(title: str, rows: Sequence[SpanAgreement], note: str = "") -> Table:
    header = [title, "Spans", "F1, exact", "F1, overlapping"]
    header += ["F1 against gold"] * any(row.gold_f1 for row in rows)
    figures = ((row.pairwise_f1, row.pairwise_f1_overlap, row.gold_f1) for row in rows)
    cells = [
        [row.name, f"{row.spans:,}", *map(_ranged, own)]
        for row, own in zip(rows, figures, strict=True)
    ]
    return Table(header, [own[: len(header)] for own in cells], note=note)


def _side_by_side(dispute: DisputedSentence) -> Table:
    rows = [[", ".join(own.annotators), _marked(dispute, own)] for own in dispute.marks]
    return Table([f"Item {dispute.item}", "Marks"], rows, 2)


def _marked(dispute: DisputedSentence, marks: Marks) -> MarkedText:
    """The sentence, cut wherever a span starts or ends."""
    first, last = dispute.start, dispute.start + len(dispute.text)
    cuts = {first, last, *(at for span in marks.spans for at in span[:2] if first < at < last)}
    pieces = []
    for start, end in pairwise(sorted(cuts)):
        over = [span for span in marks.spans if span.start < end and start < span.end]
        is_disputed = any(span not in other.spans for span in over for other in dispute.marks)
        ending = [
            one.type + "…" * (one.end > last) for one in over[::-1] if min(one.end, last) == end
        ]
        pieces.append(
            Piece(dispute.text[start - first : end - first], len(over), is_disputed, ending)
        )
    return MarkedText(pieces)


def _gold_row(found: AgreementFindings) -> list[str]:
    # Weighted gold may be too thin for most tasks, and a mean of the rest would mislead.
    if found.tasks > 1 and found.gold_sample == "fair":
        return ["Agreement with gold, mean over tasks", percent(found.task_means.gold_agreement)]
    return ["Agreement with gold", percent(found.gold_agreement)]


def _with_gold_note(note: str, found: AgreementFindings) -> str:
    return f"{note} {GOLD_NOTES.get(found.gold_sample, '')}".strip()


def _counts(found: AgreementFindings) -> str:
    return (
        f"{count(found.items, 'item')}, {found.items_with_two_or_more:,} with two labels or more, "
        f"from {count(found.annotators, 'annotator')}."
    )


def _left_out(n: int) -> str:
    return f"{n:,} more are not listed." if n else ""


def _in_task(task: str, name: str) -> str:
    return f"{task}: {name}" if task else name


def _confusions(found: AgreementFindings, most: int | None = None) -> list[Block]:
    rows = [
        [
            _in_task(own.task, f"{own.first} / {own.second}"),
            " ".join(f"[{example.item}] {example.text}" for example in own.examples[:1]),
            f"{own.items:,}",
            percent(own.share, 0),
        ]
        for own in found.confusions[:most]
    ]
    note = "" if most else _left_out(found.confusions_left_out)
    return [Table(["Confused labels", "For example", "Items", "Of disputes"], rows, 2, note)]


def _annotators(found: AgreementFindings) -> Table:
    rows = [
        [own.annotator, f"{own.labels:,}", percent(own.peer_agreement), percent(own.gold_agreement)]
        for own in found.by_annotator
    ]
    header = ["Annotator", "Labels", "Agrees with peers", "Agrees with gold"]
    if found.tolerance is not None:
        header.append("Lean")
        for row, own in zip(rows, found.by_annotator, strict=True):
            row.append(decimal(None) if own.lean is None else f"{own.lean:+z.2f}")
    return Table(header, rows, note=_with_gold_note(_left_out(found.annotators_left_out), found))


def _classes(found: AgreementFindings) -> Table:
    rows = [
        [
            _in_task(own.task, own.label),
            percent(own.share),
            percent(own.peer_agreement),
            decimal(own.krippendorff_alpha),
            percent(own.gold_agreement),
        ]
        for own in found.by_class
    ]
    header = ["Class", "Share", "Peers agree", "Alpha", "Found, of gold"]
    return Table(header, rows, note=_with_gold_note(_left_out(found.classes_left_out), found))


def _tasks(found: AgreementFindings) -> Table:
    rows = [
        [
            own.task,
            f"{own.items:,}",
            f"{own.classes:,}",
            percent(own.observed_agreement),
            decimal(own.krippendorff_alpha),
            percent(own.gold_agreement),
        ]
        for own in found.by_task
    ]
    header = ["Task", "Items", "Classes", "Raw agreement", "Alpha", "With gold"]
    return Table(header, rows, note=_with_gold_note(_left_out(found.tasks_left_out), found))


def _pairs(found: AgreementFindings) -> Table:
    rows = [
        [
            own.first,
            own.second,
            f"{own.items:,}",
            percent(own.observed_agreement),
            decimal(own.cohen_kappa if found.tolerance is None else own.weighted_kappa),
        ]
        for own in found.by_pair
    ]
    note = _left_out(found.pairs_left_out)
    if found.annotators_not_paired:
        note += f" The {found.annotators_not_paired:,} least busy annotators were not paired."
    kappa = "Cohen's kappa" if found.tolerance is None else "Weighted kappa"
    return Table(["Annotator", "With", "Items", "Raw agreement", kappa], rows, 2, note)
