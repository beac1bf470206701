"""Which of an export's questions holds the label."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from labelplan._core.errors import InputError
from labelplan._readers.cells import listed
from labelplan._readers.column_names import words_of
from labelplan._readers.formats.entries import Export
from labelplan._readers.guess.choices import choices_in
from labelplan._readers.guess.wide import could_be_labels
from labelplan._readers.load.document import MissingNameError, match_name

_FREE_TEXT = frozenset({"comment", "comments", "note", "notes", "feedback", "remark", "remarks"})


def choose_question(exports: Sequence[Export], wanted: str | None) -> str | None:
    """The question named, or the only one whose answers are classes. None if nobody answered."""
    source = exports[0].document.name
    classes, refusals = _tally(exports, source)
    names = list(dict.fromkeys([*classes, *refusals]))
    if not names:
        return None
    if wanted is not None:
        if (found := _named(wanted, names)) is not None:
            return found
        if not exports[0].returned:
            raise MissingNameError(
                "label",
                f'{source} has no question "{wanted}". Its questions are: {listed(names)}. '
                "Name one of them with --label.",
            )
    usable = [name for name in classes if name not in refusals]
    likely = [
        name
        for name in usable
        if could_be_labels(classes[name]) and _FREE_TEXT.isdisjoint(words_of(name))
    ]
    if refusals and not likely:
        raise next(iter(refusals.values()))
    if len(candidates := likely or usable) > 1:
        candidates.sort(key=lambda name: -classes[name].total())
        counts = ", ".join(f'"{name}" ({classes[name].total():,})' for name in candidates[:8])
        raise InputError(
            f"{source} holds answers to several questions: {counts}. "
            f'Choose one, as in --label "{candidates[0]}".'
        )
    return candidates[0]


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


def _named(wanted: str, names: Sequence[str]) -> str | None:
    """ "topic", "Answer.topic.label" and "topic.responses" all name one question."""
    if (exact := match_name(wanted, names)) is not None:
        return exact
    parts = set(wanted.casefold().replace(":", ".").split(".")) - {"answer", "output", "responses"}
    partial = [name for name in names if parts and parts <= set(name.casefold().split("."))]
    return partial[0] if len(partial) == 1 else None
