"""Asking again for the labels of a class, as after it is split."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import pandas as pd

from labelplan._core.class_names import class_key, quoted_names
from labelplan._core.model_names import MODEL_PREFIX
from labelplan._core.sources import ADJUDICATOR
from labelplan._jobs.team import Team
from labelplan._project.classes import ClassList
from labelplan._project.pilot_round import Means
from labelplan._project.project import Project


def redo_rows(project: Project, team: Team, means: Means) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The rows that the money covers, and why they are dealt."""
    columns = ["item", "annotator", "step", "source", "picked", "test", "replaces"]
    due = pd.DataFrame(list(_due(project, team)), columns=columns)
    rows = team.within(due, means.now)
    classes = quoted_names(project.settings.get("redo", ()))
    reasons = [f"The labels of {classes} are asked for again. Each new one replaces the old."]
    if rest := len(due) - len(rows):
        reasons.append(f"The money for this round leaves {rest:,} of them for a later --redo.")
    return rows, tuple(reasons)


def _due(project: Project, team: Team) -> Iterator[tuple[object, ...]]:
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
        source = _source_of(old, step, team)
        if not is_due or asked.get((item, old), 0) > number or source is None:
            continue
        people = team.people[source]
        free = [name for name in people if name not in taken[item]]
        person = old if old in people or not people else min(free, key=load.__getitem__, default="")
        if source == ADJUDICATOR:
            person = people[0]
        if person:
            taken[item].add(person)
            load[person] += 1
            yield item, person, step or "new", source, picked, bool(test), old


def _source_of(annotator: str, step: str, team: Team) -> int | None:
    """None for a model that has no price."""
    if step == "adjudicate":
        return ADJUDICATOR
    for source in *team.by_price, *team.sources.models:
        if annotator in (*team.people[source], *team.sources.members[source].annotators):
            return source
    return None if annotator.startswith(MODEL_PREFIX) else team.by_price[0]
