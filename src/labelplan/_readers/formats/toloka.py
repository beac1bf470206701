"""Toloka's results: a row for each task on each page that a worker took."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from labelplan._core.names import class_key
from labelplan._readers.cells import Cells, as_text
from labelplan._readers.formats.entries import Entry, Export, Response
from labelplan._readers.formats.export import parse_exports
from labelplan._readers.guess.choices import structured
from labelplan._readers.guess.numbers import to_amount
from labelplan._readers.load.document import Document, match_name, under
from labelplan._readers.options import ReadOptions
from labelplan._readers.parsed_file import Format, ParsedFile, each

_KEPT = ("approved", "accepted", "submitted", "")


def _recognise(document: Document) -> bool:
    return any(key.startswith("INPUT:") for key in document.keys)


def _read(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    numbers: dict[str, str] = {}  # by content, for results without task ids
    return parse_exports(FORMAT.name, [_export(one, numbers) for one in documents], options)


def _export(document: Document, numbers: dict[str, str]) -> Export:
    entries = []
    controls: Counter[str] = Counter()
    rows = document.rows()
    for row, item, base in zip(rows, _ids(document, numbers), _pages(document), strict=True):
        answers = {name: structured(cell) for name, cell in under(row, "OUTPUT:").items()}
        responses = [replace(base, answers=answers)] if answers else []
        if gold := {name: cell for name, cell in under(row, "GOLDEN:").items() if as_text(cell)}:
            responses += [] if item in controls else [Response("", gold, gold=True)]
            controls[item] += 1
        entries.append(Entry(item, under(row, "INPUT:"), responses))
    export = Export(document, entries, "task_id", "worker_id")
    if controls:
        export.notes.warnings.append(
            f"{document.name}: {controls.total():,} of {len(entries):,} rows are control tasks, "
            "which give the gold. They are repeated often and may be easier than other items."
        )
    return export


def _cells(document: Document, name: str) -> Cells:
    return document.cells(match_name(f"ASSIGNMENT:{name}", document.columns))


def _ids(document: Document, numbers: dict[str, str]) -> list[str]:
    if any(ids := _cells(document, "task_id")):
        return list(ids)
    contents = (as_text(under(row, "INPUT:")) for row in document.rows())
    return [numbers.setdefault(content, str(len(numbers))) for content in contents]


def _pages(document: Document) -> Iterator[Response]:
    """Each row's response without its answers. Time and reward are shared out over a page."""
    started, submitted = (
        pd.to_datetime(_cells(document, name), format="ISO8601", errors="coerce", utc=True)
        for name in ("started", "submitted")
    )
    pages = _cells(document, "assignment_id")
    sizes = Counter(pages)
    columns = (_cells(document, name) for name in ("worker_id", "status", "reward", "started"))
    for page, seconds, worker, status, reward, time in zip(
        pages, (submitted - started).total_seconds(), *columns, strict=True
    ):
        size = sizes[page] if page else float("nan")
        dropped = "" if class_key(status) in _KEPT else class_key(status)
        yield Response(
            worker.strip(), {}, dropped, False, time, seconds / size, to_amount(reward) / size
        )


FORMAT = Format("toloka", each(_recognise), _read)
