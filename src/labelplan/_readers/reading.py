"""Reading a pilot or a pool from its sources."""

from collections.abc import Sequence
from dataclasses import replace

from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot
from labelplan._readers.cells import listed
from labelplan._readers.formats import parse_files, parse_pool_files
from labelplan._readers.join.items import content_ids, renamed
from labelplan._readers.join.pilot import join
from labelplan._readers.load.document import Document
from labelplan._readers.load.paths import PilotInput, load
from labelplan._readers.options import ReadOptions
from labelplan._readers.parsed_file import Ids, ParsedFile

_GUESS = ReadOptions()


def read(source: PilotInput, options: ReadOptions = _GUESS) -> Pilot:
    """The pilot in a file, a folder, a DataFrame or several of those, joined on item id."""
    documents = _with_rows(load(source, options.encoding))
    pilot = join(parse_files(documents, options), documents, options.adjudicator)
    if pilot.labels.empty and (pilot.items["gold"] == "").all():
        raise _no_labels(pilot, documents)
    return pilot


def read_pool(source: PilotInput, options: ReadOptions = _GUESS) -> Pilot:
    """Items that could be bought. Without ids of their own they are named after their content.

    The options may be the pilot's: a column that the pool does not have is guessed instead.
    """
    documents = _with_rows(load(source, options.encoding, lines=True))
    parts = [_with_lasting_ids(part) for part in parse_pool_files(documents, options)]
    return join(parts, documents, None)


def _with_rows(documents: Sequence[Document]) -> list[Document]:
    """An empty file among others is someone who has not started."""
    filled = {one for one in documents if one.content or one.records or len(one.frame)}
    if not filled:
        raise InputError(
            f"{documents[0].name} has no rows. Give a header and then a row for each item or label."
        )
    # A header alone is how the two-file layout says that there is gold and no label.
    kept = [one for one in documents if one in filled or (one.name == "labels.csv" and one.columns)]
    if empty := [one.name for one in documents if one not in filled and one not in kept]:
        note = f"Left out, having no rows: {listed(empty)}."
        kept[0] = replace(kept[0], warnings=(*kept[0].warnings, note))
    return kept


def _with_lasting_ids(part: ParsedFile) -> ParsedFile:
    if part.ids is not Ids.LOCAL:
        return part
    if part.numbers is None and (part.items["text"] == "").all():
        raise InputError(
            f"{part.source} has no ids, texts or numeric features. "
            'Give the pool a header with an "item" or a "text" column.'
        )
    part.notes.columns["item"] = "made from the content"
    return replace(renamed(part, content_ids(part)), ids=Ids.OWN)


def _no_labels(pilot: Pilot, documents: Sequence[Document]) -> InputError:
    sources = ", ".join(pilot.reading.sources[:3])
    if dropped := pilot.reading.dropped:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in dropped.items())
        return InputError(
            f"{sources} has no labels left to read ({reasons}). "
            "Fill in the labels, or name their column or question with --label."
        )
    columns = f"Its columns are: {listed(documents[-1].columns)}. " if documents[-1].columns else ""
    return InputError(
        f"{sources} has no labels. {columns}Name the "
        "labels' column with --label, or a column for each annotator with --annotators A,B."
    )
