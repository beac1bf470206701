"""The reports of the commands that hand out and keep track of work."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

from labelplan._autolabel import AutolabelFindings
from labelplan._core.basis import Basis
from labelplan._core.names import MODEL_PREFIX
from labelplan._core.pilot import Reading
from labelplan._core.prices import with_currency
from labelplan._core.wording import count, joined, money, percent, plain_number
from labelplan._project.project import Comment, RoundSummary, StatusFindings
from labelplan._report.common import basis_section, cautions, reading_line
from labelplan._report.page import Block, Fact, NextStep, Page, Section, Table, Verbatim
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
        cautions=cautions(reading, batch.basis),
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
    notices = cautions(reading, Basis(warnings=(*warnings,)))
    return Page("Labels", answer, [Section("", [table])], reading_line(reading), notices)


_ADD_PRICES = "give --input-price and --output-price, each for a million tokens"


def autolabel_page(found: AutolabelFindings, reading: Reading) -> Page:
    prompt = Section("The prompt, with the first item", [Verbatim("\n\n".join(found.prompt))])
    counts = [[name, f"{n:,}"] for name, n in found.by_class.items()]
    missing = [[reason.capitalize(), f"{n:,}"] for reason, n in found.missing.items()]
    tables = [Table(["Class", "Items"], counts), Table(["No label", "Items"], missing)]
    return Page(
        title="Model labels",
        answer=_expected(found) if found.dry_run else _done(found),
        sections=[
            prompt if found.dry_run else Section("", tables),
            Section(
                "", ["" if found.dry_run else _confidence(found), *_price(found)], names_flags=True
            ),
            basis_section(found.basis),
        ],
        reading=f"Read {count(found.items, 'item')} from {', '.join(reading.sources[:3])}"
        + "".join(f"; dropped {n:,} ({reason})" for reason, n in reading.dropped.items())
        + ".",
        cautions=cautions(reading, found.basis),
    )


def _expected(found: AutolabelFindings) -> str:
    text = f"Nothing was sent. A run would send {count(found.to_ask, 'text')} to {found.base_url}"
    if found.cost_to_finish is not None and found.cost_to_finish_at_most is not None:
        likely, most = money(found.cost_to_finish), money(found.cost_to_finish_at_most)
        text += f", at a cost of about {likely} and at most {most}"
    return f"{text}.{_reused(found)}"


def _done(found: AutolabelFindings) -> str:
    text = f"{found.annotator} labelled {found.labelled:,} of {count(found.items, 'item')}"
    if found.spent is not None:
        text += f", and this run cost {money(found.spent)}"
    return f"{text}.{_reused(found)}"


def _reused(found: AutolabelFindings) -> str:
    earlier = f" An earlier run's answers cover {count(found.reused, 'item')}, at no new cost."
    return earlier if found.reused else ""


def _price(found: AutolabelFindings) -> list[Block]:
    flag = Verbatim("--llm " + shlex.quote(f"{found.annotator}={plain_number(found.price or 0)}"))
    if found.price is not None:
        verb = "should cost about" if found.dry_run else "cost"
        return [f"A label {verb} {money(found.price)}. To plan with this model, give:", flag]
    if found.dry_run:
        return [f"To see the cost, {_ADD_PRICES}."]
    if not found.labelled:
        return []
    sent, received = found.input_tokens / found.labelled, found.output_tokens / found.labelled
    advice = (
        f"A label took {sent:,.0f} tokens in and {received:,.0f} out. To have them priced, run "
        f"this again and {_ADD_PRICES}. If the model is free, plan with:"
    )
    return [advice, flag]


def _confidence(found: AutolabelFindings) -> str:
    without = found.labelled - found.with_confidence
    line = f"The server gave no log-probabilities for {count(without, 'label')}"
    return f"{line}, so confidence is blank there." if without else ""


_BLANK = "-"


def status_page(
    status: StatusFindings, reading: Reading, skipped: int, comments: Sequence[Comment]
) -> Page:
    said = [[one.item, one.annotator, one.text] for one in reversed(comments)]
    return Page(
        title="Project status",
        answer=_answer(status),
        details=[f"People skipped {count(skipped, 'row')}, at no cost."] * bool(skipped),
        facts=[_money(status), *_scores(status)],
        steps=[status.advice],
        next_step=_next_step(status),
        sections=[
            Section("Who does what", [_annotators(status)]),
            Section("Rounds", [_rounds(status)]),
            Section("Comments", [Table(["Item", "Annotator", "Comment"], said, 3)]),
            basis_section(status.basis),
        ],
        reading=reading_line(reading),
        cautions=cautions(reading, status.basis),
    )


def _next_step(status: StatusFindings) -> NextStep:
    command, line, options = status.next_step.split()[1], status.next_step, {}
    owe = [one.annotator for one in status.annotators if one.outstanding]
    if command == "label" and (people := [who for who in owe if not who.startswith(MODEL_PREFIX)]):
        options, line = {"as_": people[0]}, f"{line} --as {shlex.quote(people[0])}"
    waits = command == "next" and status.outstanding
    return NextStep("Once the labels are back" if waits else "To go on", command, options, line)


def with_exchange(page: Page, sent: int, collected: int, links: Mapping[str, str]) -> Page:
    done = f"Sent {count(sent, 'task')}, and brought back {count(collected, 'answer')}."
    where = Section("Where people label", [[f"{name}: {link}" for name, link in links.items()]])
    return replace(page, answer=f"{done} {page.answer}", sections=[where, *page.sections])


def _answer(status: StatusFindings) -> str:
    if status.outstanding:
        owed = {one.annotator: one.outstanding for one in status.annotators if one.outstanding}
        number = max(one.round for one in status.history if one.outstanding)
        return f"Round {number} is out: {owing(owed)}."
    stage = "The project is done" if status.done else "No work is out"
    test = f" for training and {status.test_items:,} for testing" if status.test_items else ""
    return f"{stage}: {count(status.labelled_items, 'labelled item')}{test}."


def _money(status: StatusFindings) -> Fact:
    """What is left is worked out from the rounded amounts, so that they add up."""
    budget, spent, out = (round(one, 2) for one in (status.budget, status.spent, status.committed))
    promised = f" and {_cents(out)} is promised" * bool(out)
    note = f"Of {_cents(budget)}, {_cents(spent)} is spent{promised}."
    return Fact("Money left", _cents(round(budget - spent - out, 2) + 0.0), note)


def _scores(status: StatusFindings) -> list[Fact]:
    facts, metric = [], f" ({status.metric})" if status.metric else ""
    if score := status.score:
        tested = count(score.items, "test item" if score.on_test_set else "item")
        note = f"The model's score{metric}, measured on {tested} that it was not trained on."
        facts.append(Fact("Score so far", percent(score.value), note))
    for one in status.history[-1:]:
        if one.outstanding and one.forecast is not None:
            note = (
                f"A forecast{metric} for when round {one.round} is back: "
                f"{percent(one.low)} to {percent(one.high)}, 9 times in 10."
            )
            facts.append(Fact("You can expect", percent(one.forecast), note))
    return facts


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
    note = (
        f"Scores are {status.metric}, on the labels as they stood after that round."
        if status.metric
        else ""
    )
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
