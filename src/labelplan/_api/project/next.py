"""Dealing a project's next round, or saying why there is none."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from labelplan._api.autolabel import read_guidelines
from labelplan._api.project.options import reopened, team_of
from labelplan._api.project.proposal import Proposal, cost_of_rows, propose
from labelplan._api.project.settings import check_strategies
from labelplan._api.results import Batch, as_rows
from labelplan._batch.rows import COLUMNS
from labelplan._core.errors import InputError
from labelplan._core.money import money
from labelplan._core.writing import write_new_folder
from labelplan._project.advice import waiting_steps
from labelplan._project.fingerprints import check_items
from labelplan._project.folder import INPUTS, round_folder, round_numbers
from labelplan._project.ledger import OUT, QUERIED, is_model
from labelplan._project.project import Project
from labelplan._project.round_files import batch_table, round_files
from labelplan._project.rounds import Round
from labelplan._writers import HandOff, hand_off

HALF_A_CENT = 0.005


def next(project: Project, flags: Mapping[str, Any]) -> Batch:
    """The caller holds the project's lock."""
    notes: tuple[str, ...] = ()
    if flags.get("cancel") and len(project.out):
        project, notes = _cancelled(project)
    _check_flags(project, flags)
    if len(project.out):
        nothing = Proposal(Round(strategy=project.rounds[-1].strategy, rows=()))
        result = _result(project, nothing, flags, waiting_steps(project))
        return replace(result, done=False, waiting_for=project.owed)
    proposal = propose(project, flags)
    if not proposal.round.rows:
        step = f"Write the file to train on with `{project.command('merge')}`."
        return _result(project, proposal, flags, (*notes, *proposal.round.reasons, step))
    result = _result(project, proposal, flags, notes)
    steps = (*notes, *deal(project, proposal.round, flags), *waiting_steps(reopened(project)))
    return replace(result, instructions=steps, round=len(project.rounds))


def _cancelled(project: Project) -> tuple[Project, tuple[str, ...]]:
    """Nothing is saved yet, so a command that is then refused cancels nothing."""
    if project.unread:
        raise InputError(
            "Nothing was cancelled, since a file that is queried may hold work that must be paid "
            f"for. Correct it, or move it out of the rounds' folders. {project.unread[0]}"
        )
    counts = project.out["state"].value_counts()
    notes = {
        OUT: "Cancelled {:,} labels that had not come back.",
        QUERIED: "{:,} labels are queried. They stay paid for, and count once they are corrected.",
    }
    project.record.cancel(project.out.index)
    return reopened(project), tuple(
        note.format(counts[state]) for state, note in notes.items() if state in counts
    )


def deal(project: Project, dealt: Round, flags: Mapping[str, Any]) -> tuple[str, ...]:
    """Write the round's folder, and record it. Returns what to do in any annotation tool."""
    table, settings = batch_table(project, dealt.rows), {**project.settings, **flags}
    dealt = replace(
        dealt,
        number=len(project.rounds) + 1,
        classes=settings["classes"],
        setup_cost=team_of(project, flags).prices.setup_cost,
    )
    if dealt.number in round_numbers(project.folder):
        raise InputError(
            f'"{round_folder(project.folder, dealt.number)}" is needed for the next round. If you '
            "made that folder yourself, move its files to the last round's folder."
        )
    guidelines = read_guidelines(settings["guidelines"]) if "guidelines" in settings else ""
    handed = HandOff({}, ())
    if "to" in settings and len(for_people := table[~is_model(table)]):
        pilot = project.pilot
        handed = hand_off(
            settings["to"], for_people, settings["classes"], pilot.reading, pilot.kind
        )
        handed = replace(handed, settings=handed.settings[:-1])  # a project reads them unasked
    files = handed.files | round_files(project, dealt, table, guidelines)
    # In this order a crash leaves no round, or one that its round.json will add to the record.
    project.record.save()
    write_new_folder(round_folder(project.folder, dealt.number), files)
    project.record.add_round(dealt)
    check_items(project.record, project.given)
    project.record.save()
    return handed.settings


def _check_flags(project: Project, flags: Mapping[str, Any]) -> None:
    if "pool" in flags:
        raise InputError(
            "A project deals from its own items, so it takes no --pool. Add rows to "
            f'"{project.folder / INPUTS / "items.csv"}" instead.'
        )
    check_strategies({**project.settings, **flags})
    if flags.get("budget", 0) > max(project.left, 0) + HALF_A_CENT:
        raise InputError(
            f"--budget is {money(flags['budget'])}, and the project has {money(project.left)} "
            'left. To spend more, raise "budget" in its labelplan.toml.'
        )


def _result(
    project: Project, proposal: Proposal, flags: Mapping[str, Any], steps: tuple[str, ...]
) -> Batch:
    dealt, team = proposal.round, team_of(project, flags)
    table, prices = batch_table(project, dealt.rows), team.prices
    steps_of, cost = table["step"].value_counts(), cost_of_rows(project, table, prices.item_price)
    named = [crew for crew in (*team.crews, *team.models) if crew.group]
    return Batch(
        strategy=dealt.strategy,
        budget=flags.get("budget", project.left),
        cost=round(cost + (prices.setup_cost if dealt.rows else 0), 9),
        reserve=dealt.reserve,
        new_items=table.loc[table["step"] == "new", "item"].nunique(),
        labels=int(steps_of.get("new", 0)),
        rechecks=int(steps_of.get("recheck", 0)),
        adjudications=int(steps_of.get("adjudicate", 0)),
        workload=_tally(table["annotator"]),
        by_source=_tally(table["source"]),
        source_prices={crew.name: crew.price for crew in named},
        prices=prices,
        basis=proposal.basis,
        done=not dealt.rows,
        **as_rows(table[COLUMNS]),
        instructions=steps,
        reading=project.everything.reading,
    )


def _tally(names: pd.Series) -> dict[str, int]:
    return {str(name): int(n) for name, n in names.value_counts().sort_index().items()}
