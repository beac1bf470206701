"""The report of a project: the money, who owes what, each round's score, and the next step."""

from labelplan._core.money import with_currency
from labelplan._core.pilot import Reading
from labelplan._core.wording import count, percent
from labelplan._project.findings import RoundSummary, StatusFindings
from labelplan._report.common import basis_section, reading_line
from labelplan._report.page import Page, Section, Table, Verbatim
from labelplan._report.work_pages import owing

_BLANK = "-"


def status_page(status: StatusFindings, reading: Reading) -> Page:
    return Page(
        title="Project status",
        answer=_answer(status),
        sections=[
            Section(
                "What to do", [status.advice, "The next command is:", Verbatim(status.next_step)]
            ),
            Section("Money", [_money(status)]),
            Section("Who does what", [_annotators(status)]),
            Section("Rounds", [_rounds(status)]),
            basis_section(status.basis),
        ],
        reading=reading_line(reading),
        warnings=reading.warnings + status.basis.warnings,
    )


def _answer(status: StatusFindings) -> str:
    if status.outstanding:
        owed = {one.annotator: one.outstanding for one in status.annotators if one.outstanding}
        number = max(one.round for one in status.history if one.outstanding)
        return f"Round {number} is out: {owing(owed)}."
    stage = "The project is done" if status.done else "No work is out"
    test = f" and {status.test_items:,} for testing" if status.test_items else ""
    return f"{stage}: {count(status.labelled_items, 'labelled item')} for training{test}."


def _money(status: StatusFindings) -> Table:
    """What is left is worked out from the rounded amounts, so that the row adds up."""
    amounts = [round(one, 2) for one in (status.budget, status.spent, status.committed)]
    amounts.append(round(amounts[0] - amounts[1] - amounts[2], 2) + 0.0)
    return Table(["Budget", "Spent", "Committed", "Left"], [[*map(_cents, amounts)]], 0)


def _cents(amount: float) -> str:
    return with_currency(f"{amount:,.2f}")


def _annotators(status: StatusFindings) -> Table:
    """Those who owe most come first, since the terminal shows only the first few."""
    header = ["Annotator", "Returned", "Owes", "Earned"]
    timed = status.hours is not None
    rows = []
    for one in sorted(status.annotators, key=lambda one: -one.outstanding):
        hours = [_BLANK if own is None else f"{own:,.1f}" for own in (one.hours, one.hours_left)]
        counts = [f"{one.returned:,}", f"{one.outstanding:,}", _cents(one.spent)]
        rows.append([one.annotator, *counts, *(hours if timed else [])])
    note = "Hours are labels times the median time for one." if timed else ""
    return Table(header + ["Hours", "Hours to go"] * timed, rows, note=note)


def _rounds(status: StatusFindings) -> Table:
    """The latest comes first, for the same reason."""
    header = ["Round", "Strategy", "Labels", "Spent", "Forecast (90% range)", "Measured"]
    note = f"Scores are {status.metric}, once the round is back." if status.metric else ""
    return Table(header, [_round(one) for one in reversed(status.history)], 2, note)


def _round(one: RoundSummary) -> list[str]:
    dealt = one.returned + one.outstanding + one.cancelled
    forecast = f"{percent(one.forecast)} ({percent(one.low, 0)} to {percent(one.high, 0)})"
    return [
        str(one.round),
        one.strategy,
        f"{one.returned:,}" + (f" of {dealt:,}" if one.returned < dealt else ""),
        _cents(one.spent),
        _BLANK if one.forecast is None else forecast,
        _BLANK if one.measured is None else percent(one.measured),
    ]
