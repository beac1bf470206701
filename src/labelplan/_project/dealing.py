"""Handing out a project's next round, or saying why there is none."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from labelplan._core.content import spread
from labelplan._core.errors import InputError
from labelplan._core.names import MODEL_PREFIX
from labelplan._core.pilot import is_model
from labelplan._core.prices import money
from labelplan._core.wording import capitalised, name_some
from labelplan._forecast.request import make_goal
from labelplan._kinds import Spans
from labelplan._project.answers import AnswerReader
from labelplan._project.channels import Channel, Folder
from labelplan._project.classes import ClassList
from labelplan._project.fingerprints import check_fingerprints
from labelplan._project.folder import INPUTS, round_folder, round_numbers
from labelplan._project.inbox import take_in
from labelplan._project.jobs import reopened, team_for
from labelplan._project.ledger import OUT, QUERIED, dealt_rows
from labelplan._project.project import Project
from labelplan._project.proposal import propose
from labelplan._rounds.round import BatchFindings, Proposal, Round, batch_findings
from labelplan._writers.sheets import sheet_names

HALF_A_CENT = 0.005


class Handed(NamedTuple):
    findings: BatchFindings
    table: pd.DataFrame
    instructions: tuple[str, ...]
    round: int | None  # if one was dealt
    waiting_for: dict[str, int]


def hand_out_next(project: Project, flags: Mapping[str, Any]) -> Handed:
    """The caller holds the project's lock."""
    steps: tuple[str, ...] = ()
    if flags.get("cancel") and len(project.out):
        project, steps = _cancelled(project)
    _check_flags(project, flags)
    team, number = team_for(project, flags), None
    if is_waiting := bool(len(project.out)):
        proposal = Proposal(Round(strategy=project.rounds[-1].strategy, rows=()))
        steps = waiting_steps(project)
    elif (proposal := propose(project, flags)).round.rows:
        steps += (*hand_out(project, proposal.round, flags), *waiting_steps(reopened(project)))
        number = len(project.rounds)
    else:
        command, purpose = make_goal({**project.settings, **flags}.get("goal")).delivery
        last = f"{capitalised(purpose)} with `{project.command(command)}`."
        steps += (*proposal.round.reasons, last)
    budget, done = flags.get("budget", project.left), not is_waiting and number is None
    findings = batch_findings(proposal, team, budget, project.everything.answered, done)
    return Handed(
        findings, spread(project.table_of(proposal.round.rows)), steps, number, project.owed
    )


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


def hand_out(project: Project, dealt: Round, flags: Mapping[str, Any]) -> tuple[str, ...]:
    """Write the round's folder, and record it. Returns what to do in any annotation tool."""
    dealt = replace(dealt, number=len(project.rounds) + 1, classes=project.settings["classes"])
    if dealt.number in round_numbers(project.folder):
        raise InputError(
            f'"{round_folder(project.folder, dealt.number)}" is needed for the next round. If you '
            "made that folder yourself, move its files to the last round's folder."
        )
    # In this order a crash leaves no round, or one that its round.json will add to the record.
    steps = Folder(project.folder, flags=flags).send(project, dealt)
    project.record.add_round(dealt)
    check_fingerprints(project.record, project.given)
    project.record.save()
    return steps


def exchange(project: Project, channel: Channel) -> tuple[Project, tuple[str, ...]]:
    """Record what a live channel has got, and give it what is out. The caller holds the lock."""
    record, classes = project.record, ClassList(project.settings)
    record.save()
    reader = AnswerReader(dealt_rows(record), project.given.texts, classes)
    channel.collect(reader)
    take_in(record, reader.dealt, reader.answers, classes)
    if record.unsaved:
        record.save()
        project = reopened(project)
    sent = [line for dealt in project.rounds for line in channel.send(project, dealt)]
    return project, (*map(str, reader.queries), *sent)


def _check_flags(project: Project, flags: Mapping[str, Any]) -> None:
    if "pool" in flags:
        raise InputError(
            "A project deals from its own items, so it takes no --pool. Add rows to "
            f'"{project.folder / INPUTS / "items.csv"}" instead.'
        )
    if flags.get("budget", 0) > max(project.left, 0) + HALF_A_CENT:
        raise InputError(
            f"--budget is {money(flags['budget'])}, and the project has {money(project.left)} "
            'left. To spend more, raise "budget" in its labelplan.toml.'
        )


def waiting_advice(project: Project) -> tuple[str, str]:
    """The steps as one text, and the name of the next command."""
    by_people = "sync" if "tool_url" in project.settings else "next"
    if isinstance(project.everything.kind, Spans) and "to" not in project.settings:
        by_people = "next" if is_model(project.out).all() else "label"
    command = "autolabel" if _models_to_run(project) else by_people
    return " ".join(waiting_steps(project)), command


def waiting_steps(project: Project) -> tuple[str, ...]:
    steps, out = [], project.out
    folder = round_folder(project.folder, int(out["round"].max()))
    if project.queries:
        steps.append("Correct what is queried, since those labels cannot be used as they stand.")
    for model in sorted(set(out.loc[is_model(out), "annotator"])):
        if model in _models_to_run(project):
            steps.append(f"Run `{project.command('autolabel')}` to ask {model}.")
        else:
            name = model.removeprefix(MODEL_PREFIX)
            steps.append(
                f"Ask {model} with `{project.command('autolabel')} --model {name} --base-url URL`, "
                f'or put its labels in "{folder}".'
            )
    if (people := set(out.loc[~is_model(out), "annotator"])) and "tool_url" in project.settings:
        steps.append(
            f"Run `{project.command('sync')}` to send people's rows to Label Studio and bring back "
            "their answers. With --watch, it deals the later rounds too."
        )
    elif people and isinstance(project.everything.kind, Spans):
        steps.append(
            f"Have each person mark their rows in a browser, with `{project.command('label')} "
            f'--as NAME`. Or put a tool\'s exports in "{folder}".'
        )
    elif people:
        shown = name_some([f"{name}.xlsx" for name in sheet_names(people).values()])
        steps.append(
            f'Have each person fill in their workbook ({shown}), and put it back in "{folder}". '
            f"Or label in a browser, with `{project.command('label')} --as NAME`."
        )
    if (out["step"] == "adjudicate").any():
        steps.append("The adjudicator's answers are taken as right, so ask someone you trust.")
    steps.append(f"Then run `{project.command('next')}`. With --cancel, it gives up on the rest.")
    return tuple(steps)


def _models_to_run(project: Project) -> set[str]:
    """Those with rows out that the settings say how to ask."""
    name = str(project.settings.get("model", "")).removeprefix(MODEL_PREFIX)
    return {own for own in project.owed if own.casefold() == (MODEL_PREFIX + name).casefold()}
