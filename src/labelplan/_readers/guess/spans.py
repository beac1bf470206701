"""Which columns of a table hold lists of spans, and whose they are."""

from itertools import islice
from typing import Any

from labelplan._core.errors import InputError
from labelplan._core.names import is_model_name
from labelplan._readers import column_names
from labelplan._readers.cells import NO_CLASS, as_text, listed
from labelplan._readers.column_names import is_annotator_name, is_answer_name, is_gold_name, named
from labelplan._readers.guess.choices import structured
from labelplan._readers.guess.columns import Columns
from labelplan._readers.guess.roles import Roles, guess_item_roles
from labelplan._readers.load.document import Document, find_names
from labelplan._readers.marks import marks_in
from labelplan._readers.options import ReadOptions, UnclearError
from labelplan._readers.parsed_file import Notes

_SEARCHED_CELLS = 20
_PEOPLE = (*column_names.ANNOTATOR, "user", "userid", "username")


def _first_spans(document: Document, column: str) -> list[Any]:
    """The first list of spans in a column, which may come after a few dashes or slips."""
    cells = (cell for cell in map(as_text, document.frame[column]) if cell not in ("", NO_CLASS))
    lists = (structured(cell) for cell in islice(cells, _SEARCHED_CELLS) if cell[0] == "[")
    return next(filter(marks_in, lists), [])


def span_columns(document: Document) -> list[str]:
    return [name for name in document.columns if _first_spans(document, name)]


def holds_only_spans(document: Document, options: ReadOptions) -> bool:
    """Whether a table has spans, and no classes that could be meant instead."""
    if not (marked := span_columns(document)):
        return False
    single = filter(None, [options.label, options.votes])
    if told := [*single, *options.annotators, *options.counts]:
        return bool(find_names(told, marked)[0])
    roles = guess_item_roles(document, options, [])
    rivals = Columns(document).label_like(one for one in roles.spare(document) if one not in marked)
    if any(map(is_answer_name, marked)):
        return not named(rivals, ("label",))
    by_name = named(rivals, column_names.LABEL) or [*filter(is_answer_name, rivals)]
    return not by_name and len(rivals) < 2


def settle_span_columns(document: Document, roles: Roles) -> list[str]:
    """Give gold and models their columns. Returns the other columns that hold spans."""
    empty = (one for one in roles.spare(document) if {*document.cells(one)} - {""} == {NO_CLASS})
    held = {*span_columns(document), *empty}
    marked = [name for name in roles.spare(document) if name in held]
    roles.models = [*filter(is_model_name, marked)]
    golden = [*named(marked, column_names.GOLD), *filter(is_gold_name, marked)]
    roles.gold = roles.gold or next(iter(golden), None)
    return [name for name in roles.spare(document) if name in marked]


def with_spans_found(document: Document, options: ReadOptions) -> tuple[Document, Roles, Notes]:
    notes = Notes(warnings=list(document.warnings))
    roles = guess_item_roles(document, options, notes.warnings)
    if roles.votes or roles.counts or options.transpose:
        raise InputError(
            "A table of spans takes none of --votes, --counts and --transpose. Give a row or a "
            "column for each person's answer."
        )
    marked = settle_span_columns(document, roles)
    if len(marked) > 1 and not roles.answers():
        if roles.annotator or not (all(map(is_annotator_name, marked)) or _alike(document, marked)):
            wide = [] if roles.annotator else [{"annotators": marked}]
            raise UnclearError(
                f"{document.name} has several columns of spans: {listed(marked)}.",
                [*({"label": name} for name in marked), *wide],
                "Name one with --label, or a column for each annotator with --annotators A,B.",
            )
        roles.annotators = marked
    if not roles.answers():
        roles.label = next(iter(marked), None) or roles.first(document, ("label",))
    first = _first_spans(document, roles.label) if roles.label else []
    if first and isinstance(first[0], dict) and named(first[0], _PEOPLE):
        raise InputError(
            f'{document.name} has several people\'s spans together under "{roles.label}", which '
            "does not show who saw an item and marked nothing. Give a row for each person's answer."
        )
    return document, roles, notes


def _alike(document: Document, columns: list[str]) -> bool:
    """Annotators share types, where layers of annotation do not."""
    types = [
        {
            mark.type
            for cell in set(document.cells(name))
            for mark in marks_in(structured(cell)) or ()
        }
        for name in columns
    ]
    return all(not own or own & max(types, key=len) for own in types)
