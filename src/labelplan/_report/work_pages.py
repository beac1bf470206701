"""The short reports of the commands that write files: next, merge and convert."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from labelplan._core.pilot import Reading
from labelplan._core.wording import count, joined, money
from labelplan._report.common import basis_section, reading_line
from labelplan._report.page import Page, Section, Table
from labelplan._rounds.round import UNPLANNED, BatchFindings

MOST_NAMED = 8  # people, in a sentence


def batch_page(batch: BatchFindings, steps: Sequence[str], reading: Reading) -> Page:
    parts = [
        text
        for n, text in (
            (
                batch.labels,
                f"{count(batch.labels, 'label')} on {count(batch.new_items, 'new item')}",
            ),
            (batch.rechecks, count(batch.rechecks, "blind re-check")),
            (batch.adjudications, count(batch.adjudications, "adjudication")),
        )
        if n
    ]
    opening = f"{'For the' if batch.strategy in UNPLANNED else 'Under'} {batch.strategy}"
    answer = f"{opening}, buy {joined(parts or ['nothing'])}, for {money(batch.cost)}."
    if batch.done:
        answer = "Done: nothing more is worth buying."
    elif batch.reserve:
        answer += (
            f" Keep about {money(batch.reserve)} for the follow-up work, which `labelplan next` "
            "lists once these labels are back."
        )
    workload = Table(["Person", "Rows"], [[name, f"{n:,}"] for name, n in batch.workload.items()])
    return Page(
        title="Next batch",
        answer=answer,
        sections=[
            Section("", [workload]),
            Section("What to do", [list(steps)]),
            basis_section(batch.basis),
        ],
        reading=reading_line(reading),
        warnings=reading.warnings + batch.basis.warnings,
    )


def in_project(page: Page, number: int | None, waiting_for: Mapping[str, int]) -> Page:
    """A batch's page, with the round that it became or the reason that there is none."""
    if waiting_for:
        return replace(page, answer=f"Nothing was dealt, as work is out: {owing(waiting_for)}.")
    return replace(page, answer=f"Dealt round {number}. {page.answer}") if number else page


def owing(owed: Mapping[str, int]) -> str:
    most = sorted(owed, key=lambda name: -owed[name])[:MOST_NAMED]
    parts = [f"{name} owes {count(owed[name], 'label')}" for name in sorted(most)]
    if rest := [n for name, n in owed.items() if name not in most]:
        parts.append(f"the other {len(rest):,} owe {sum(rest):,}")
    return joined(parts)


def summary_page(
    answer: str, counts: Mapping[str, int], reading: Reading, warnings: Sequence[str] = ()
) -> Page:
    table = Table(["", "Count"], [[name, f"{n:,}"] for name, n in counts.items()])
    notices = [*reading.warnings, *warnings]
    return Page("Labels", answer, [Section("", [table])], reading_line(reading), notices)
