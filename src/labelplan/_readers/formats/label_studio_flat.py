"""Label Studio's JSON-MIN and CSV exports: a row for each annotation."""

from collections.abc import Sequence

import pandas as pd

from labelplan._readers import column_names, round_trip_fields
from labelplan._readers.cells import as_text
from labelplan._readers.column_names import named
from labelplan._readers.formats.entries import Entry, Export, Response
from labelplan._readers.formats.export import export_parts
from labelplan._readers.formats.label_studio import account_name
from labelplan._readers.guess.choices import structured
from labelplan._readers.guess.numbers import to_amount
from labelplan._readers.guess.roles import guess_text
from labelplan._readers.load.document import Document, Record, match_name
from labelplan._readers.options import ReadOptions
from labelplan._readers.parsed_file import Format, Notes, ParsedFile, each

_OWN_KEYS = frozenset(
    {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}
)


def _recognise(document: Document) -> bool:
    return {"id", "annotator", "annotation_id", "lead_time"} <= document.keys


def _read(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    return export_parts(
        FORMAT.name, [_export(document, options) for document in documents], options
    )


def _export(document: Document, options: ReadOptions) -> Export:
    rows = document.rows()
    keys = [
        key for key in dict.fromkeys(key for row in rows for key in row) if key not in _OWN_KEYS
    ]
    controls = _controls(document, keys, options)
    entries = [
        Entry(
            id=as_text(row.get("id")),
            fields={key: row.get(key) for key in keys if key not in controls},
            responses=[_response(row, controls)] if _is_annotation(row) else [],
        )
        for row in rows
    ]
    lost = (
        f"{document.name}: this kind of export loses ground-truth marks and reviews. Name an "
        "adjudicator with --adjudicator, or export as JSON."
    )
    export = Export(document, entries, "id", "annotator", Notes())
    if not export.returned and options.adjudicator is None:
        export.notes.warnings.append(lost)
    return export


def _is_annotation(row: Record) -> bool:
    return bool(as_text(row.get("annotation_id")) or as_text(row.get("annotator")))


def _response(row: Record, controls: list[str]) -> Response:
    return Response(
        annotator=account_name(structured(row.get("annotator"))),
        answers={key: structured(row.get(key)) for key in controls},
        time=as_text(row.get("updated_at")) or as_text(row.get("created_at")),
        seconds=to_amount(row.get("lead_time")),
    )


def _controls(document: Document, keys: list[str], options: ReadOptions) -> list[str]:
    """The keys that may be answers. The export does not tell them from a task's own data."""
    rows = document.rows()
    cells = pd.DataFrame([[as_text(row.get(key)) for key in keys] for row in rows], columns=keys)
    unlabelled = cells[[not _is_annotation(row) for row in rows]]
    data = {
        guess_text(document, [key for key in keys if key in document.columns], []),
        *(row.get(round_trip_fields.TEXT_KEY) for row in rows[:1]),
        *named(
            keys, (*column_names.ITEM, *column_names.GOLD, *column_names.TASK, *column_names.VECTOR)
        ),
        *(
            match_name(name, keys)
            for name in (options.item, options.text, options.gold, options.task)
            if name
        ),
        *(key for key in keys if key.startswith((round_trip_fields.PREFIX, "_data_"))),
        *(key for key in keys if (unlabelled[key] != "").any()),
    }
    wanted = match_name(options.label or "", keys)
    return [key for key in keys if key == wanted or key not in data]


FORMAT = Format("label-studio-flat", each(_recognise), _read)
