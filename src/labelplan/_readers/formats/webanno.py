"""WebAnno TSV 3, as INCEpTION exports it: sentences, and a row for each token or part of one."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from labelplan._core.errors import InputError
from labelplan._readers.cells import listed
from labelplan._readers.formats.entries import find_question
from labelplan._readers.formats.marked_files import Passage, parsed_sentences
from labelplan._readers.load.document import Document, MissingNameError
from labelplan._readers.load.text import WEBANNO_START
from labelplan._readers.marks import UTF_16, Mark
from labelplan._readers.options import ReadOptions, UnclearError
from labelplan._readers.parsed_file import Format, Notes, ParsedFile, each

_ROW = re.compile(r"\d+-\d+(?:\.\d+)?\t(\d{1,9})-(\d{1,9})\t([^\t]*)\t?(.*)")
_VALUE = re.compile(r"((?:\\.|[^\\|\[])+)(?:\[(\d+)\])?")  # of those stacked in a cell
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "b": "\b"}
_NO_SPAN, _NO_VALUE = "_", "*"


class _Row(NamedTuple):
    start: int
    end: int
    token: str
    cells: dict[str, str]  # by LAYER.FEATURE


_Sentence = tuple[list[str], list[_Row]]  # its lines and its rows


def _read(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    files = {document: _sentences(document) for document in documents}
    rows = [row for sentences in files.values() for _, own in sentences for row in own]
    column = _column(rows, options.label, documents[0].name)
    notes = Notes(columns={"label": column} if column else {})
    marked = {one: [*_marked(one, sentences, column, notes)] for one, sentences in files.items()}
    return [parsed_sentences(FORMAT.name, marked, notes)]


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), text)


def _sentences(document: Document) -> list[_Sentence]:
    columns: list[str] = []
    sentences: list[_Sentence] = []
    for number, line in enumerate(re.split(r"\r\n?|\n", document.content.decode()), 1):
        if line.startswith("#T_SP="):  # the columns of spans come first
            layer, *features = line.strip().split("|")
            layer = re.split("[=.]", layer)[-1]
            for before, name in zip(["", *features], features or [""], strict=False):
                is_link = name.startswith("ROLE_") or before.startswith("ROLE_")
                columns.append("" if is_link else f"{layer}.{name}".rstrip("."))
        elif line.startswith("#Text="):
            if not sentences or sentences[-1][1]:
                sentences.append(([], []))
            sentences[-1][0].append(_unescaped(line.removeprefix("#Text=")))
        elif sentences and (row := _ROW.fullmatch(line)) and row[4].count("\t") + 1 >= len(columns):
            cells = {
                name: cell for name, cell in zip(columns, row[4].split("\t"), strict=False) if name
            }
            sentences[-1][1].append(_Row(int(row[1]), int(row[2]), _unescaped(row[3]), cells))
        elif line.strip() and not line.startswith("#"):
            raise InputError(
                f"{document.name}, line {number} is not a row of WebAnno TSV 3. Export the "
                "document again in that format."
            )
    return sentences


def _column(rows: Sequence[_Row], wanted: str | None, source: str) -> str:
    """The feature that is named, or the only one in use."""
    cells = dict.fromkeys(pair for row in rows for pair in row.cells.items())
    names = [*dict.fromkeys(name for name, _ in cells)]
    if wanted:
        if found := find_question(wanted, names):
            return found
        raise MissingNameError(
            "label", f'{source} has no layer "{wanted}". Name one with --label: {listed(names)}.'
        )
    values = [(name, value) for name, cell in cells for value, _ in _VALUE.findall(cell)]
    used = [*dict.fromkeys(name for name, value in values if value not in (_NO_SPAN, _NO_VALUE))]
    if len(used) > 1:
        raise UnclearError(
            f"{source} holds several layers or features: {listed(used)}.",
            [{"label": name} for name in used],
            "Choose one with --label.",
        )
    return next(iter(used or (name for name, value in values if value == _NO_VALUE)), "")


def _marked(
    document: Document, sentences: Sequence[_Sentence], column: str, notes: Notes
) -> Iterator[Passage]:
    earlier: set[object] = set()
    for lines, rows in (one for one in sentences if one[1]):
        marks: dict[object, Mark] = {}
        for row in rows:
            start, end = row.start - rows[0].start, row.end - rows[0].start
            for value, id in _VALUE.findall(row.cells.get(column, _NO_SPAN)):
                # The rows of a span over several tokens share a number.
                name = column.partition(".")[0] if value == _NO_VALUE else _unescaped(value)
                old = marks.get(key := id or object(), Mark(start, start, name, "", UTF_16))
                if value != _NO_SPAN and end >= old.end:
                    marks[key] = old._replace(end=end, quote=old.quote + row.token)
        if earlier & marks.keys():
            notes.warnings.append(
                f"{document.name}: a span over several sentences is read as one span in each."
            )
        earlier = set(marks)
        yield Passage("\n".join(lines), {"": [*marks.values()]})


FORMAT = Format("webanno", each(lambda one: one.content.startswith(WEBANNO_START.encode())), _read)
