"""Asking again for the labels of a class, as after it is split."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import pandas as pd

from labelplan._core.class_names import class_key, quoted_names
from labelplan._core.model_names import MODEL_PREFIX
from labelplan._project.classes import ClassList
from labelplan._project.project import Project
from labelplan._project.rounds import Row
from labelplan._project.team import Crew, Means, Team
from labelplan._replay.ledger import ROUNDING


def redo_rows(project: Project, team: Team, means: Means) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The rows that the money covers, and why they are dealt."""
    due = pd.DataFrame(list(_due(project, team)), columns=list(Row._fields))
    rows = due[due["price"].astype(float).cumsum() <= means.now * (1 + ROUNDING)]
    classes = quoted_names(project.settings.get("redo", ()))
    reasons = [f"The labels of {classes} are asked for again. Each new one replaces the old."]
    if rest := len(due) - len(rows):
        reasons.append(f"The money for this round leaves {rest:,} of them for a later --redo.")
    return rows, tuple(reasons)


def _due(project: Project, team: Team) -> Iterator[Row]:
    """A row for each label of the `redo` classes, for whoever gave it if they are still at hand.

    Labels that were given since a class was redone are left alone, until the classes change again.
    """
    classes, answers = ClassList(project.settings), project.answers
    until = {class_key(name): len(project.rounds) + 1 for name in project.settings.get("redo", ())}
    for dealt in reversed(project.rounds):
        if dealt.classes == classes.names:
            until |= dict.fromkeys(until.keys() & map(class_key, dealt.redo), dealt.number)
    if not until:
        return
    asked = {
        (item, who): n for item, who, n in project.live[["item", "replaces", "round"]].to_numpy()
    }
    taken: defaultdict[str, set[str]] = defaultdict(set)
    for item, annotator in answers[["item", "annotator"]].to_numpy():
        taken[item].add(annotator)
    load: Counter[str] = Counter()
    columns = ["item", "annotator", "written", "round", "step", "picked", "test"]
    kept = answers[~project.by_excluded(answers)]
    for item, old, written, number, step, picked, test in kept[columns].to_numpy():
        is_due = any(number < until.get(key, 0) for key in classes.keys_in(written))
        crew = _crew_of(old, step, team)
        if not is_due or asked.get((item, old), 0) > number or crew is None:
            continue
        free = [name for name in crew.people if name not in taken[item]]
        person = (
            old
            if old in crew.people or not crew.people
            else min(free, key=load.__getitem__, default="")
        )
        if step == "adjudicate":
            person = crew.people[0]
        if person:
            taken[item].add(person)
            load[person] += 1
            yield Row(item, person, step or "new", crew.name, picked, crew.price, bool(test), old)


def _crew_of(annotator: str, step: str, team: Team) -> Crew | None:
    """None for a model that has no price."""
    if step == "adjudicate":
        return team.adjudicator
    own = [one for one in (*team.crews, *team.models) if annotator in (*one.people, *one.known)]
    return own[0] if own else None if annotator.startswith(MODEL_PREFIX) else team.crews[0]
