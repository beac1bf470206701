"""What the formats share that keep each person's spans in files of their own."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from labelplan._core.content import TEXT, TEXT_PREFIX
from labelplan._core.wording import name_some
from labelplan._files.folders import INCEPTION_FOLDERS
from labelplan._readers.cells import NO_CLASS, as_text
from labelplan._readers.load.document import Document
from labelplan._readers.marks import Mark
from labelplan._readers.parsed_file import ITEM_FIELDS, Ids, Notes, ParsedFile, ReadAnswer, table_of

_CURATOR, _UNTOUCHED = "CURATION_USER", "INITIAL_CAS"  # INCEpTION's names


class Passage(NamedTuple):
    text: str
    marks: Mapping[str, Sequence[Mark]]  # by annotator, where "" is whoever the file is named for


def parsed_marks(
    format: str, source: str, items: Iterable[tuple[str, Passage]], notes: Notes, ids: Ids
) -> ParsedFile:
    items = list(items)
    texts = {"item": [id for id, _ in items], TEXT_PREFIX + TEXT: [one.text for _, one in items]}
    answers = [
        ReadAnswer(id, person, as_text(marks) or NO_CLASS, gold=person == _CURATOR)
        for id, one in items
        for person, marks in one.marks.items()
    ]
    table = pd.DataFrame(texts, dtype=object).join(pd.DataFrame(ITEM_FIELDS, range(len(items))))
    return ParsedFile(format, source, table, table_of(answers), notes, ids)


def parsed_sentences(
    format: str, files: Mapping[Document, Sequence[Passage]], notes: Notes
) -> ParsedFile:
    """Each sentence is an item, matched between people by its document and its text.

    A file is a person's, in a folder for the document, or a document in a folder for the person.
    """
    folders = {one.path.parent for one in files}
    openings = {(one.path.parent, *(own.text for own in files[one][:3])) for one in files}
    is_export = all(folder.parent.name in INCEPTION_FOLDERS for folder in folders)
    is_shared = len({one.path.stem for one in files}) < len(files)
    by_file = is_export or len(openings) < len(files) or not is_shared
    notes.columns |= {"item": "sentence", "annotator": "file name" if by_file else "folder name"}
    ids: dict[tuple[str, str, int], str] = {}
    items, sizes = [], Counter[str]()
    for document, sentences in files.items():
        person, name = document.path.stem, document.path.parent.name
        person, name = (person, name) if by_file else (name, person)
        name, seen = name if is_export or is_shared else "", Counter[str]()
        if person == _UNTOUCHED:
            notes.dropped["document before annotation"] += len(sentences)
            continue
        for text, marks in sentences:
            seen[text] += 1
            if (key := (name, text, seen[text])) not in ids:
                sizes[name] += 1
                ids[key] = f"{name}/{sizes[name]}".lstrip("/")
            items.append((ids[key], Passage(text, {who or person: marks[who] for who in marks})))
    source = name_some([*dict.fromkeys(one.name for one in files)], 3)
    return parsed_marks(format, source, items, notes, Ids.LOCAL)
