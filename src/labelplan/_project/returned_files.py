"""The rows of the files in a round's folder, each with the place where it stands."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from labelplan._core.content import GROUP_PREFIX, TEXT_PREFIX, pack
from labelplan._core.errors import InputError
from labelplan._core.names import tidy
from labelplan._files.folders import SET_ASIDE, data_files_in
from labelplan._files.tables import undo_inert
from labelplan._files.written import file_digest
from labelplan._project.project import Query
from labelplan._readers import ReadOptions, column_names
from labelplan._readers.cells import cells_of, each_distinct
from labelplan._readers.formats import FORMATS, parse_files
from labelplan._readers.guess.numbers import to_amount
from labelplan._readers.join.answers import join_answers
from labelplan._readers.load.document import Document
from labelplan._readers.load.paths import load
from labelplan._readers.parsed_file import UNNAMED, Ids, Notes
from labelplan._rounds.round import COLUMNS
from labelplan._writers.tools import WAYS_TO_MARK

# The columns of a sheet, a batch or a model's file, with the names that each may have.
_TEXTS = {
    "item": ("item",),
    "annotator": column_names.ANNOTATOR,
    "label": ("label",),
    "step": ("step",),
    "problem": ("problem",),
}
_NUMBERS = {"seconds": column_names.SECONDS, "confidence": ("confidence",), "cost": ("cost",)}
_OTHER_SPREADSHEETS = (".xls", ".xlsm", ".xlsb", ".ods", ".numbers", ".gsheet")
_FILLED_IN = re.compile(
    rf"{'|'.join(COLUMNS)}|target_start|target_end|f\d+|{GROUP_PREFIX}.*"
)  # by labelplan
_NO_WORKBOOK = f"It is not read, so move it out of the round's folder. {WAYS_TO_MARK}"
_HEX_DIGITS = 12
_PLAIN_FORMATS = ("table", "two-file")


@dataclass(frozen=True, eq=False)
class ReturnedFile:
    """`rows` has the columns above, and `text`, `gold`, `account`, `spare` and `row`.

    `spare` holds the cells of columns that people added, and `row` is 0 in a tool's export.
    """

    name: str  # from the project's folder
    sheet: str  # the name of the sheet that was read, in a workbook
    digest: str
    rows: pd.DataFrame


def returned_files(
    project: Path, folder: Path, options: ReadOptions, texts: Sequence[str]
) -> Iterator[ReturnedFile | Query]:
    """One file that cannot be read must not close the project, so it becomes a query.

    `texts` holds the names of the items' texts.
    """
    for inner in _folders(folder):
        for path in sorted(data_files_in(inner)):
            name = path.relative_to(project).as_posix()
            try:
                yield from _read(path, name, options, texts)
            except InputError as error:
                yield Query(name, None, str(error))
        for path in sorted(inner.glob("[!.~]*")):
            if path.suffix.lower() in _OTHER_SPREADSHEETS:
                problem = "This kind of file is not read. Replace it with a copy saved as XLSX."
                problem = _NO_WORKBOOK if options.is_spans else problem
                yield Query(path.relative_to(project).as_posix(), None, problem)


def _folders(folder: Path) -> Iterator[Path]:
    for root, inner, _ in os.walk(folder):
        inner[:] = sorted(name for name in inner if name != SET_ASIDE and name[0] != ".")
        yield Path(root)


def _read(path: Path, name: str, options: ReadOptions, texts: Sequence[str]) -> list[ReturnedFile]:
    if options.is_spans and path.suffix.lower() == ".xlsx":
        raise InputError(_NO_WORKBOOK)
    try:
        documents = load(path, options.encoding)
    except InputError:  # the encoding of the team's exports need not be that of batch.csv
        documents = load(path, None)
    tools = [one for one in FORMATS if one.name not in _PLAIN_FORMATS]
    is_export = any(tool.select(documents) for tool in tools)
    documents = [one for one in documents if one.content or len(one.frame)]
    digest = (file_digest(path) or "")[:_HEX_DIGITS]
    if is_export or not all(_is_sheet(one, texts) for one in documents):
        return [ReturnedFile(name, "", digest, _export_rows(documents, options))]
    return [
        ReturnedFile(
            name if len(documents) == 1 else f"{name} [{document.name}]",
            document.title,
            digest,
            _sheet_rows(document, texts),
        )
        for document in documents
    ]


def _is_sheet(document: Document, texts: Sequence[str]) -> bool:
    named = column_names.named(document.columns, ("item",)) or _text_columns(document, texts)
    return bool(named and column_names.named(document.columns, ("label",)))


def _text_columns(document: Document, texts: Sequence[str]) -> dict[str, str]:
    columns = {name.strip().casefold(): name for name in document.columns}
    keys = {name: name.strip().casefold() for name in texts}
    found = {name: columns.get(TEXT_PREFIX + key) or columns.get(key) for name, key in keys.items()}
    return {name: column for name, column in found.items() if column}


def _sheet_rows(document: Document, texts: Sequence[str]) -> pd.DataFrame:
    rows, shown = pd.DataFrame({"row": document.frame.index}), _text_columns(document, texts)
    parts = [each_distinct(document.cells(shown.get(name)), undo_inert) for name in texts]
    rows["text"] = [pack(dict(zip(texts, own, strict=True))) for own in zip(*parts, strict=True)]
    others = [name for name in document.columns if name not in shown.values()]
    spare = [name for name in document.columns[1:] if not _FILLED_IN.fullmatch(name.casefold())]
    spare = [name for name in spare if name in others]
    for role, names in (_TEXTS | _NUMBERS).items():
        column = next(iter(column_names.named(others, names)), None)
        spare = [name for name in spare if name != column]
        cells = document.cells(column)
        if role in _NUMBERS:
            rows[role] = each_distinct(cells, to_amount).astype(float)
        else:
            rows[role] = each_distinct(cells, undo_inert)
    for role in "annotator", "label", "step":
        rows[role] = rows[role].map(tidy)
    added = zip(*(each_distinct(document.cells(one), tidy) for one in (None, *spare)), strict=True)
    return rows.assign(
        gold=rows["step"].str.casefold() == "adjudicate", account="", spare=cells_of(added)
    )


def _export_rows(documents: list[Document], options: ReadOptions) -> pd.DataFrame:
    parts = parse_files(documents, options)
    if not parts or (all(part.answers.empty for part in parts) and parts[0].typed):
        raise InputError(
            'It has no column "label". Restore its first row: item, text, label. If it holds no '
            "labels, move it out of the round's folder."
        )
    # Row numbers would pass for the ids of a project whose items are numbered.
    if any(part.ids is Ids.LOCAL and (part.items["text"] == "").all() for part in parts):
        raise InputError(
            'Nothing says which items it is about. Restore its column "item" or "text". If it '
            "holds no labels, move it out of the round's folder."
        )
    labels, gold = join_answers(parts, replace(options, missing=None, adjudicator=None), Notes())
    items = pd.concat([part.items for part in parts]).drop_duplicates("item").set_index("item")
    rows = pd.concat([labels, gold], ignore_index=True)
    is_sent = (rows["meant_for"] != "") & (~rows["gold"] | (rows["step"] == "adjudicate"))
    rows = rows.assign(
        text=rows["item"].map(items["text"]),
        annotator=rows["meant_for"].where(is_sent, rows["annotator"].replace(UNNAMED, "")),
        account=rows["account"].where(is_sent, ""),
        spare=cells_of([()] * len(rows)),
        problem="",
        cost=float("nan"),
        row=0,
    )
    return rows[["row", "text", *_TEXTS, *_NUMBERS, "gold", "account", "spare"]]
