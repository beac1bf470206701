"""Which of an export's questions holds the label."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from labelplan._core.errors import InputError
from labelplan._core.names import class_key
from labelplan._readers.cells import as_text, listed
from labelplan._readers.column_names import words_of
from labelplan._readers.formats.entries import Entry, Export, Response
from labelplan._readers.guess.choices import choices_in
from labelplan._readers.guess.columns import YES_OR_NO, could_be_labels
from labelplan._readers.load.document import MissingNameError, match_name
from labelplan._readers.options import UnclearError

_FREE_TEXT = frozenset({"comment", "comments", "note", "notes", "feedback", "remark", "remarks"})
_YES_OR_NO = YES_OR_NO | {"accept", "reject"}  # fit any question
_YES = frozenset({"1", "yes", "y", "true", "x", "accept"})


def choose_question(exports: Sequence[Export], wanted: str | None) -> str | None:
    """The question named, or the only one whose answers are classes. None if nobody answered."""
    source = exports[0].document.name
    classes, refusals = _tally(exports, source)
    names = list(dict.fromkeys([*classes, *refusals]))
    if not names:
        return None
    if wanted is not None:
        if (found := find_question(wanted, names)) is not None:
            return found
        if not exports[0].returned:
            raise MissingNameError(
                "label",
                f'{source} has no question "{wanted}". Its questions are: {listed(names)}. '
                "Name one of them with --label.",
            )
    usable = [name for name in classes if name not in refusals]
    likely = [name for name in usable if _is_likely(name, classes[name])]
    if refusals and not likely:
        raise next(iter(refusals.values()))
    if len(candidates := likely or usable) > 1:
        disputed = _disputed(exports)
        # What never varies, or never between people, is more likely a setting than a judgement.
        candidates.sort(
            key=lambda name: (len(classes[name]) < 2, name not in disputed, -classes[name].total())
        )
        counts = ", ".join(f'"{name}" ({classes[name].total():,})' for name in candidates[:8])
        raise UnclearError(
            f"{source} holds answers to several questions: {counts}.",
            [{"label": name} for name in candidates],
            "Choose one with --label.",
        )
    return candidates[0]


def _is_likely(question: str, classes: Counter[str]) -> bool:
    return could_be_labels(classes) and _FREE_TEXT.isdisjoint(words_of(question))


def synonyms(exports: Sequence[Export]) -> list[str]:
    """Each export's one question, if separate projects gave the same question different names."""
    asked = []
    for export in exports:
        classes, refusals = _tally([export], export.document.name)
        likely = [
            name for name in classes if name not in refusals and _is_likely(name, classes[name])
        ]
        if len(likely) != 1:
            return []
        asked.append((likely[0], set(map(class_key, classes[likely[0]]))))
    first = asked[0][1]
    alike = all(len((first & own) - _YES_OR_NO) > len(first | own) / 2 for _, own in asked)
    return [name for name, _ in asked] if alike else []


def with_passes_joined(exports: Sequence[Export]) -> list[Export]:
    """Where each question is a yes or a no for one class, a person's answers are one set."""
    classes, _ = _tally(exports, "")
    asked = {name for name in classes if _is_likely(name, classes[name])}
    if not asked or any(set(map(class_key, classes[name])) - _YES_OR_NO for name in asked):
        return list(exports)
    # Files that each ask about every class may be two people's under one account.
    apart = all(asked <= _tally([export], "")[0].keys() for export in exports)
    given: defaultdict[object, dict[str, bool]] = defaultdict(dict)
    last: dict[object, Response] = {}

    def whose(export: Export, entry: Entry, one: Response) -> object:
        return apart and export, entry.id, one.annotator, one.gold

    for export in exports:
        for entry, one in (
            (e, one) for e in export.entries for one in e.responses if not one.dropped
        ):
            last[key := whose(export, entry, one)] = one
            for name in asked & one.answers.keys():
                for choice in choices_in(one.answers[name], ""):
                    given[key][name] = class_key(choice) in _YES

    def joined(key: object, one: Response) -> list[Response]:
        if one.dropped or last[key] is not one:
            return [one] * bool(one.dropped)
        ticked = {"classes": [name for name, yes in given[key].items() if yes]}
        lacking = "" if given[key].keys() == asked else "not every class answered"
        return [replace(one, answers=ticked, dropped=lacking)]

    exports[0].notes.warnings.append(
        f"Read the yes-or-no questions {listed(sorted(asked))} as classes."
    )
    return [
        replace(
            export,
            entries=[
                replace(
                    e,
                    responses=[
                        new for one in e.responses for new in joined(whose(export, e, one), one)
                    ],
                )
                for e in export.entries
            ],
        )
        for export in exports
    ]


def _disputed(exports: Sequence[Export]) -> set[str]:
    """The questions on which two responses about one entry differ."""
    given: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for entry in (one for export in exports for one in export.entries):
        about = as_text(dict(entry.fields)) + entry.id
        for response in (one for one in entry.responses if not one.dropped):
            for question, value in response.answers.items():
                given[question, about].add(as_text(value))
    return {question for (question, _), values in given.items() if len(values - {""}) > 1}


def _tally(
    exports: Sequence[Export], source: str
) -> tuple[dict[str, Counter[str]], dict[str, InputError]]:
    """The classes given for each question, and why a question's answers are not classes."""
    classes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    refusals: dict[str, InputError] = {}
    for response in (one for export in exports for one in export.responses if not one.dropped):
        for question, value in response.answers.items():
            try:
                if choices := choices_in(value, source):
                    classes[question].update(choices)
            except InputError as refusal:
                refusals.setdefault(question, refusal)
    return classes, refusals


def find_question(wanted: str, names: Sequence[str]) -> str | None:
    """ "topic", "Answer.topic.label" and "topic.responses" all name one question."""
    if (exact := match_name(wanted, names)) is not None:
        return exact
    parts = set(wanted.casefold().replace(":", ".").split(".")) - {"answer", "output", "responses"}
    partial = [name for name in names if parts and parts <= set(name.casefold().split("."))]
    return partial[0] if len(partial) == 1 else None
