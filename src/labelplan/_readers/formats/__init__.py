"""The formats, in the order in which they are tried."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from labelplan._core.errors import InputError
from labelplan._readers.cells import listed
from labelplan._readers.formats import (
    amazon,
    argilla,
    brat,
    conll,
    doccano,
    label_studio,
    prodigy,
    senseval,
    table,
    toloka,
    webanno,
)
from labelplan._readers.join.identity import without_local_ids
from labelplan._readers.join.items import with_content
from labelplan._readers.load.document import Document, MissingNameError, match_name
from labelplan._readers.options import HoldsSpansError, ReadOptions
from labelplan._readers.parsed_file import Format, Ids, ParsedFile

_OF_SPANS = (brat.FORMAT, webanno.FORMAT, conll.FORMAT)
FORMATS: tuple[Format, ...] = (
    table.TWO_FILE,
    label_studio.FORMAT,
    label_studio.FLAT,
    prodigy.FORMAT,
    argilla.FORMAT,
    doccano.FORMAT,
    amazon.MTURK,
    toloka.FORMAT,
    amazon.SAGEMAKER,
    senseval.FORMAT,
    *_OF_SPANS,
    table.FORMAT,
)
_OF_THE_ITEMS = {"item", "text"}
_TABLE_NAMES = ("long", "wide")
FORMAT_NAMES = (*(one.name for one in FORMATS), *_TABLE_NAMES)


def parse_files(
    documents: Sequence[Document],
    options: ReadOptions,
    texts: Sequence[str] | None = None,
    is_pool: bool = False,
) -> list[ParsedFile]:
    """Give each format the documents that it recognises.

    A column or question named in the options must be in one source; the others guess their own.
    A pool need not have the pilot's format or its columns of labels. `texts` are those of a pilot
    or pool that was read before, which may then have the columns of --item and --text instead.
    """
    name = None if is_pool else _known_format(options.format)
    options = replace(options, format=name, text=options.text or texts or ())
    optional = set(vars(options) if is_pool else ()) - _OF_THE_ITEMS
    optional |= set() if texts is None else _OF_THE_ITEMS
    parts: list[ParsedFile] = []
    misses: list[dict[str, MissingNameError]] = []
    for one, own in _assign(documents, name):
        if one in _OF_SPANS and not options.is_spans:
            raise HoldsSpansError(own[0].name)
        missed: dict[str, MissingNameError] = {}
        try:
            as_pool = is_pool and one is table.FORMAT
            read = _read_leniently(table.POOL if as_pool else one, own, options, missed)
        except InputError:
            for option in (one for one in missed if one not in optional):
                raise missed[option] from None  # the guess failed too, and the name is the cause
            raise
        parts += read
        if any(part.ids is not Ids.RETURNED for part in read):
            misses.append(missed)
    for option, error in misses[0].items() if misses else ():
        if option not in optional and all(option in missed for missed in misses):
            raise error
    parts = with_content(parts, options.text, texts or ())
    return parts if options.item or is_pool else without_local_ids(parts)


def _read_leniently(
    one: Format,
    documents: list[Document],
    options: ReadOptions,
    missed: dict[str, MissingNameError],
) -> list[ParsedFile]:
    """Read without the options that name something absent, which are noted in `missed`."""
    try:
        return one.read(documents, options)
    except MissingNameError as error:
        missed[error.option] = error
        unset: dict[str, Any] = {error.option: None}
        return _read_leniently(one, documents, replace(options, **unset), missed)
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        if one in (table.FORMAT, table.POOL, table.TWO_FILE):
            raise
        # Only an export that was edited, or made by something else, gets here.
        raise InputError(
            f"{listed(document.name for document in documents)} looks like a {one.name} export, "
            f"but a record has another shape ({error!r}). Export it again, or add --format table."
        ) from error


def _known_format(wanted: str | None) -> str | None:
    if (name := wanted and match_name(wanted, FORMAT_NAMES)) is None and wanted:
        raise InputError(
            f'There is no format "{wanted}". --format takes: {", ".join(FORMAT_NAMES)}.'
        )
    return name


def _assign(documents: Sequence[Document], name: str | None) -> list[tuple[Format, list[Document]]]:
    """Each format with its documents, in the order of the sources."""
    formats = [table.FORMAT] if name in ("table", *_TABLE_NAMES) else list(FORMATS)
    formats.sort(key=lambda one: one.name != name)
    left, groups = list(documents), []
    for one in formats:
        own = one.select(left)
        if not own and one.name == name:
            raise InputError(
                f"{listed(document.name for document in documents)} is not in the format {name}. "
                "Leave out --format to have it recognised."
            )
        if own:
            groups.append((one, own))
            taken = set(own)
            left = [document for document in left if document not in taken]
    if left and not groups:
        raise InputError(
            f"{left[0].name} is not a table or an export that labelplan reads. Give CSV, XLSX, "
            f"Parquet, JSON or one of: {', '.join(FORMAT_NAMES)}."
        )
    return sorted(groups, key=lambda group: documents.index(group[1][0]))
