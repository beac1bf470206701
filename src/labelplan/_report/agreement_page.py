"""The report of agreement."""

from labelplan._agreement import AgreementFindings
from labelplan._core.pilot import Reading
from labelplan._core.wording import count, decimal, percent
from labelplan._report.common import reading_line, sources_table
from labelplan._report.page import Block, Fact, Page, Section, Table

DISTANCES = {"ordinal": ", ordinal", "multi-label": ", MASI"}
GOLD_NOTES = {
    "weighted": "Figures against gold are weighted, as gold is not a random sample of the items.",
    "biased": "Gold is not a random sample of the items, so it cannot measure accuracy.",
}


def agreement_page(found: AgreementFindings, reading: Reading) -> Page:
    sections = [
        Section("", agreement_summary(found)[1:3]),
        Section("By source", sources_table(found.by_source)),
        Section("Most confused labels", _confusions(found)),
        Section("By annotator", [_annotators(found)]),
        Section("By class", [_classes(found)]),
        Section("By task", [_tasks(found)] if found.tasks > 1 else []),
        Section("By pair of annotators", [_pairs(found)], in_terminal=found.annotators > 2),
    ]
    return Page(
        title="Agreement",
        answer=found.verdict,
        facts=[
            Fact("Labels read", f"{found.labels:,}", _counts(found)),
            Fact(
                "Raw agreement", percent(found.observed_agreement, 0), "Of two labels for one item."
            ),
            Fact(
                "Alpha",
                decimal(found.krippendorff_alpha),
                "Beyond chance: 0 is none, 1 is perfect.",
            ),
        ],
        sections=sections,
        reading=reading_line(reading),
        warnings=reading.warnings,
    )


def agreement_summary(found: AgreementFindings) -> list[Block]:
    """The verdict, the overall figures, their explanations and the most confused labels."""
    alpha = decimal(found.krippendorff_alpha)
    if found.alpha_low is not None:
        alpha += f" ({decimal(found.alpha_low)} to {decimal(found.alpha_high)})"
    means, mean = found.task_means, ", mean over tasks" if found.tasks > 1 else ""
    answer, gold = "answer" if found.kind == "multi-label" else "class", _gold_row(found)
    unweighted = [
        ["Fleiss's kappa", decimal(found.fleiss_kappa)],
        ["Cohen's kappa", decimal(found.cohen_kappa)],
        ["Gwet's AC1", decimal(found.gwet_ac1)],
    ]
    rows = [
        ["Raw agreement", percent(found.observed_agreement)],
        [f"Krippendorff's alpha{DISTANCES.get(found.kind, '')} (90% range)", alpha],
        *_kind_rows(found),
        *([*unweighted, gold] if found.kind == "classes" else [gold, *unweighted]),
        [f"Share of the commonest {answer}{mean}", percent(means.commonest_class_share)],
        [f"Classes{mean}", "n/a" if means.classes is None else f"{means.classes:.3g}"],
    ]
    note = _with_gold_note(_counts(found), found)
    if found.tasks > 1:
        note += f" Raw agreement as a mean over tasks is {percent(means.observed_agreement)}."
    table = Table(["Measure", "Value"], rows, note=note)
    return [found.verdict, table, list(found.explanations), *_confusions(found, most=3)]


def _kind_rows(found: AgreementFindings) -> list[list[str]]:
    if found.kind == "classes":
        shown = found.ordinal_alpha is not None
        return [["Alpha if the labels are ratings", decimal(found.ordinal_alpha)]] * shown
    rows = [["Alpha if only equal answers count", decimal(found.nominal_alpha)]]
    if found.tolerance is not None:
        mean = ", mean over pairs" * (found.annotators > 2)
        rows.append([f"Weighted kappa{mean}", decimal(found.weighted_kappa)])
        rows.append([f"Ratings at most {found.tolerance:g} apart", percent(found.within_tolerance)])
    return rows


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
