"""Which of Prodigy's sessions are one person.

A session is called DATASET-NAME, or after the time at which the server started if nobody named it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from labelplan._readers.cells import listed
from labelplan._readers.formats.entries import Export
from labelplan._readers.load.document import file_annotators

_UNNAMED = re.compile(r"(.*-)?\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d")
# Either part may hold a hyphen, so a name is tried as one word and then as two.
_NAMED = (
    re.compile(r"(?P<dataset>[^@]+?)-(?P<name>([^-]+-)?\d+|[^-]+)"),
    re.compile(r"(?P<dataset>[^@]+)-(?P<name>[^-]+-[^-]+)"),
)
_REPEATS = 0.2  # of a session's tasks; a restart serves those that were not saved again

_Tasks = set[tuple[str, tuple[str, ...]]]  # each an item, and the questions about it


def with_people(exports: Sequence[Export], adjudicator: str | None) -> list[Export]:
    """The exports with one name for each person."""
    people = _unnamed_people(exports)
    tasks = _tasks(export for export in exports if not export.returned)
    for pattern in _NAMED:
        people |= _named_people(
            {s: tasks[s] for s in tasks if s not in people}, pattern, adjudicator
        )
    sessions: defaultdict[str, list[str]] = defaultdict(list)
    for session, person in people.items():
        sessions[person].append(session)
    joined = [f'{listed(own)} as "{person}"' for person, own in sessions.items() if len(own) > 1]
    if joined and not all(export.returned for export in exports):
        exports[0].notes.warnings.append(
            f"Read several sessions as one person: {'; '.join(joined[:5])}. If they are not, give "
            "each person their own _annotator_id."
        )
    return [
        export.with_responses(
            lambda one: replace(one, annotator=people.get(one.annotator, one.annotator))
        )
        for export in exports
    ]


def _tasks(exports: Iterable[Export]) -> dict[str, _Tasks]:
    tasks: defaultdict[str, _Tasks] = defaultdict(set)
    for entry in (one for export in exports for one in export.entries):
        for response in (one for one in entry.responses if not one.gold):
            tasks[response.annotator].add((entry.id, tuple(response.answers)))
    return tasks


def _without_repeats(tasks: dict[str, _Tasks]) -> list[list[str]]:
    """The sessions in groups within which no task is done twice, as Prodigy serves one person."""
    groups: list[tuple[list[str], _Tasks]] = []
    for session, own in tasks.items():
        for sessions, done in groups:
            if len(own & done) <= _REPEATS * min(len(own), len(done)):
                sessions.append(session)
                done.update(own)
                break
        else:
            groups.append(([session], set(own)))
    return [sessions for sessions, _ in groups]


def _unnamed_people(exports: Sequence[Export]) -> dict[str, str]:
    """A file's sittings are one person, called after the file, until they repeat each other."""
    people: dict[str, str] = {}
    files = zip(exports, file_annotators([export.document for export in exports]), strict=True)
    # Reviews come last, since they mix the sessions of the other files.
    for export, file in sorted(files, key=lambda pair: "versions" in pair[0].document.keys):
        tasks = {name: own for name, own in _tasks([export]).items() if _UNNAMED.fullmatch(name)}
        for group in (groups := _without_repeats(tasks)):
            known = (people[session] for session in group if session in people)
            person = next(known, file if len(groups) == 1 < len(group) else group[0])
            people = dict.fromkeys(group, person) | people
    return people


def _named_people(
    tasks: dict[str, _Tasks], pattern: re.Pattern[str], adjudicator: str | None
) -> dict[str, str]:
    """One NAME in several datasets is one person, unless each dataset may be a person's own."""
    matches = [
        match
        for session in tasks
        if session != adjudicator and not _UNNAMED.fullmatch(session)
        if (match := pattern.fullmatch(session)) and match["name"] != "default"
    ]
    team = Counter(match["dataset"] for match in matches)
    by_name: defaultdict[str, list[re.Match[str]]] = defaultdict(list)
    for match in matches:
        by_name[match["name"]].append(match)
    people: dict[str, str] = {}
    for name, own in by_name.items():
        sessions = {match[0]: tasks[match[0]] for match in own}
        in_teams = all(team[match["dataset"]] > 1 for match in own)
        if name == adjudicator or (
            len(own) > 1 and (in_teams or len(_without_repeats(sessions)) == 1)
        ):
            people |= dict.fromkeys(sessions, name)
    return people
