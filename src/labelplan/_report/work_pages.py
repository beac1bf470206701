"""The short reports of the commands that write files: next, merge and convert."""

from collections.abc import Mapping, Sequence

from labelplan._batch.findings import BatchFindings
from labelplan._core.pilot import Reading
from labelplan._report.common import basis_section, reading_line
from labelplan._report.page import Page, Section, Table
from labelplan._report.wording import count, joined, money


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
    answer = f"Under {batch.strategy}, buy {joined(parts or ['nothing'])}, for {money(batch.cost)}."
    if batch.reserve:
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


def summary_page(
    answer: str, counts: Mapping[str, int], reading: Reading, warnings: Sequence[str] = ()
) -> Page:
    table = Table(["", "Count"], [[name, f"{n:,}"] for name, n in counts.items()])
    notices = [*reading.warnings, *warnings]
    return Page("Labels", answer, [Section("", [table])], reading_line(reading), notices)
