"""CoNLL: a line for each token, with a file or a column of tags for each annotator."""

from collections.abc import Sequence
from itertools import accumulate

from labelplan._core.errors import InputError
from labelplan._core.names import is_model_name, model_annotator
from labelplan._kinds.tags import TAG, spans_from
from labelplan._readers.cells import listed
from labelplan._readers.formats.marked_files import Passage, parsed_sentences
from labelplan._readers.load.document import Document, require_names
from labelplan._readers.load.text import conll_rows, is_conll, names_tokens
from labelplan._readers.marks import Mark
from labelplan._readers.options import ReadOptions
from labelplan._readers.parsed_file import Format, Notes, ParsedFile, each

_UNSEEN = {"_", "?", "-"}  # for a whole sentence, in the column of someone who did not see it

_Sentence = list[list[str]]


def _read(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    notes = Notes()
    files = {document: _marked(document, options, notes) for document in documents}
    return [parsed_sentences(FORMAT.name, files, notes)]


def _sentences(document: Document) -> tuple[list[str], list[_Sentence]]:
    """The columns' names, which a first line may give, and the rows of each sentence."""
    names: list[str] = []
    sentences: list[_Sentence] = [[]]
    for number, row in conll_rows(document.content.decode()):
        if not row:
            sentences.append([])
            continue
        is_header = not names and names_tokens(row)
        names = names or (row if is_header else [f"column {n + 1}" for n in range(len(row))])
        if is_header:
            continue
        if len(row) != len(names) or not (TAG.fullmatch(row[-1]) or row[-1] in _UNSEEN):
            raise InputError(
                f'{document.name}, line {number} is "{" ".join(row)[:60]}". Give each token '
                f"{len(names)} columns, the last of which is a tag such as B-PERSON or O."
            )
        sentences[-1].append(row)
    return names, [*filter(None, sentences)]


def _marked(document: Document, options: ReadOptions, notes: Notes) -> list[Passage]:
    names, sentences = _sentences(document)
    is_numbered = len(names) > 2 and all(row[0].isdecimal() for own in sentences for row in own)
    people = _people(document.name, names, sentences, options, notes)
    marked = []
    for number, rows in enumerate(sentences, 1):
        words = [row[is_numbered] for row in rows]
        stops = accumulate(len(word) + 1 for word in words)
        tokens = [(stop - len(word) - 1, stop - 1) for word, stop in zip(words, stops, strict=True)]
        marks = {}
        for column, person in people.items():
            tags = [row[column] for row in rows]
            if all(map(TAG.fullmatch, tags)):
                marks[person] = [Mark(*span) for span in spans_from(tags, tokens)]
            elif not _UNSEEN.issuperset(tags):
                raise InputError(
                    f'{document.name}, sentence {number} lacks a tag in "{names[column]}". Give '
                    "every token one, or give all of them _ if that person did not see it."
                )
        marked.append(Passage(" ".join(words), marks))
    return marked


def _people(
    source: str, names: list[str], sentences: list[_Sentence], options: ReadOptions, notes: Notes
) -> dict[int, str]:
    """The annotator of each column that is read. Chunk tags share no type with the last column."""
    values = [set(cells) for cells in zip(*(r for own in sentences for r in own), strict=True)]
    types = {
        at: {tag[2:] for tag in own if len(tag) > 1}
        for at, own in enumerate(values)
        if at and 2 * sum(bool(TAG.fullmatch(one)) for one in own) > len(own - _UNSEEN)
    }
    last = next(filter(None, reversed(types.values())), set())
    read = [at for at, own in types.items() if own & last or not own]
    if told := options.annotators or [*filter(None, [options.label])]:
        option = "annotators" if options.annotators else "label"
        read = [*map(names.index, require_names(told, names, source, option))]
    elif len(types) > 1 and (len(read) < len(types) or names[0] == "column 1"):
        notes.warnings.append(
            f"{source} has {len(types)} columns of tags. Each of "
            f"{listed(names[at] for at in read)} is read as an annotator's. "
            "To choose, add --annotators A,B."
        )
    named = {
        at: model_annotator(names[at]) if is_model_name(names[at]) else names[at] for at in read
    }
    return named if len(named) > 1 else dict.fromkeys(named, "")


FORMAT = Format(
    "conll", each(lambda one: is_conll(one.path, one.content.decode(errors="replace"))), _read
)
