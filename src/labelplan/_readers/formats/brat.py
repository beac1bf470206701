"""brat's standoff files: a folder for each annotator, with an .ann beside each .txt."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence

from labelplan._core.errors import InputError
from labelplan._files.folders import brat_files
from labelplan._readers.formats.marked_files import Passage, parsed_marks
from labelplan._readers.load.document import Document
from labelplan._readers.marks import Mark
from labelplan._readers.options import ReadOptions
from labelplan._readers.parsed_file import Format, Ids, Notes, ParsedFile

_SPAN = re.compile(r"T\S*\t(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*) *(?:\t(.*))?")
_OTHER = re.compile(r"[REAMN#*]\S*\t")
_IN_PIECES = "spans with a gap in them are read as a span for each piece"
_EMPTY = ".ann files without a span are read as nothing to mark. Delete any that nobody has seen"


def _select(documents: Sequence[Document]) -> list[Document]:
    own = brat_files([one.path for one in documents])
    return [one for one in documents if one.path in own]


def _read(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    files = {one.path: one for one in documents}
    folders = {path.parent for path in files}
    root = os.path.commonpath(folders) if len(folders) > 1 else documents[0].path.parent.parent
    notes = Notes(columns={"item": "file name", "annotator": "folder name"})
    people: defaultdict[str, list[tuple[str, Passage]]] = defaultdict(list)
    doubts: defaultdict[str, list[str]] = defaultdict(list)
    for path in dict.fromkeys(path.with_suffix(".txt") for path in files):
        person, *rest = path.relative_to(root).with_suffix("").parts
        person, rest = (person, rest) if rest else (path.parent.name, [person])
        name, standoff = "/".join([person, *rest]), files.get(path.with_suffix(".ann"))
        if path not in files:
            raise InputError(f"{name}.ann has no text. Put {path.name} beside it.")
        text = files[path].content.decode()
        marks: dict[str, list[Mark]] = {}
        if standoff:
            marks[person] = []
            for number, line in enumerate(re.split(r"\r\n?|\n", standoff.content.decode()), 1):
                if found := _SPAN.fullmatch(line):
                    marks[person] += (pieces := _pieces(found, text))
                    doubts[_IN_PIECES] += [name] * (len(pieces) > 1)
                elif _OTHER.match(line):
                    notes.dropped["relation, attribute or note"] += 1
                elif line.strip():
                    raise InputError(
                        f"{name}.ann, line {number} is not an annotation. A span is its id, a tab, "
                        '"TYPE START END", a tab and its text. Correct the line.'
                    )
            doubts[_EMPTY] += [name] * (not marks[person])
        people[person].append(("/".join(rest), Passage(text, marks)))
    notes.warnings += [
        f'{len(names):,} {doubt}. The first is in "{names[0]}.ann".'
        for doubt, names in doubts.items()
        if names
    ]
    return [
        parsed_marks(FORMAT.name, person, items, Notes() if at else notes, Ids.OWN)
        for at, (person, items) in enumerate(people.items())
    ]


def _pieces(line: re.Match[str], text: str) -> list[Mark]:
    """brat cuts a span at each line break, and quotes the pieces with a space between them."""
    marks: list[Mark] = []
    quotes, ranges = line[3] or "", line[2].split(";")
    for number, piece in enumerate(ranges, 1):
        start, end = map(int, piece.split())
        size = end - start if number < len(ranges) else len(quotes)
        quote, quotes = quotes[:size], quotes[size + 1 :]
        if marks and text[marks[-1].end : start].isspace():
            start, quote = marks[-1].start, marks.pop().quote + quote
        marks.append(Mark(start, end, line[1], quote))
    return marks


FORMAT = Format("brat", _select, _read)
