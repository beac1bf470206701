"""Plain tables: a row for each label, or a column for each annotator."""

from collections.abc import Sequence

from labelplan._core.errors import InputError
from labelplan._readers.cells import listed
from labelplan._readers.formats.nested import one_row_a_label
from labelplan._readers.formats.plain_table import Table
from labelplan._readers.guess.roles import (
    Roles,
    check_named_columns,
    guess_pool_roles,
    guess_roles,
    is_batch,
)
from labelplan._readers.guess.wide import label_like
from labelplan._readers.join.answers import gives_gold
from labelplan._readers.load.document import Document, file_annotators
from labelplan._readers.load.grid import known_names
from labelplan._readers.options import ReadOptions
from labelplan._readers.parsed_file import UNNAMED, Format, Notes, ParsedFile, each


def _read(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    documents = [one_row_a_label(document) for document in documents]
    if pilots := [document for document in documents if not is_batch(document)]:
        check_named_columns(pilots, options)
    parts = []
    for document, person in zip(documents, file_annotators(documents), strict=True):
        notes = Notes()
        _check_header(document)
        roles = guess_roles(document, options, notes.warnings)
        _check_roles(document, roles)
        if pilots == [document] and not gives_gold(person, options.adjudicator):
            person = UNNAMED
        elif roles.label and not roles.annotator:
            notes.columns["annotator"] = "file name"
        parts.append(Table(document, roles, person, notes).part())
    return parts


def _read_pool(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    parts = []
    for document in map(one_row_a_label, documents):
        notes = Notes()
        roles = guess_pool_roles(document, options, notes.warnings)
        parts.append(Table(document, roles, UNNAMED, notes).part())
    return parts


def _check_header(document: Document) -> None:
    """A first row whose cells recur in their own columns is data."""
    if not document.all_text or known_names(document.columns) >= 2:
        return
    names = [name for name in document.columns if name]
    # pandas numbers unnamed columns from 0, and those numbers may well be classes too.
    numbered = names == [str(number) for number in range(len(names))]
    if not numbered and any(name in document.cells(name) for name in names):
        raise InputError(
            f"{document.name} seems to have no header: its first row is "
            f"{listed(document.columns)}. Add a row of column names, such as item,annotator,label."
        )


def _check_roles(document: Document, roles: Roles) -> None:
    if roles.label or roles.annotators or not roles.annotator:
        return
    likely = list(label_like(document, roles.spare(document)))
    hint = f'If the labels are in "{likely[0]}", add --label "{likely[0]}".' if likely else ""
    raise InputError(
        f'{document.name} has no column "label". Its columns are: {listed(document.columns)}. '
        + (hint or "Name the column of labels with --label.")
    )


FORMAT = Format("table", each(lambda document: not document.content), _read)
POOL = Format("table", FORMAT.select, _read_pool)
