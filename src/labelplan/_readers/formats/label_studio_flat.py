"""Label Studio's JSON-MIN and CSV exports: a row for each annotation."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from labelplan._core.names import is_model
from labelplan._readers import column_names, round_trip_fields
from labelplan._readers.cells import as_text
from labelplan._readers.column_names import named
from labelplan._readers.formats.entries import Export, sent_texts
from labelplan._readers.formats.export import parse_exports
from labelplan._readers.formats.label_studio import export_of, with_uploads_matched
from labelplan._readers.guess.choices import structured
from labelplan._readers.guess.numbers import to_amount
from labelplan._readers.guess.texts import all_texts
from labelplan._readers.load.document import Document, Record, find_names, match_name
from labelplan._readers.options import ReadOptions
from labelplan._readers.parsed_file import Format, ParsedFile, each

_TIMES = ("created_at", "updated_at", "lead_time")
_OWN_KEYS = frozenset({"id", "annotator", "annotation_id", "agreement", "history", *_TIMES})
_FILE = r"(?i)\w+://|/data/|.*\.(jpe?g|png|gif|tiff?|webp|wav|mp[34]|ogg|pdf)$"
_STRAY = 0.1  # of the rows
_DISTINCT = 0.8  # of the tasks
_FEW_TASKS = 10  # so few may each have a class of their own


def _recognise(document: Document) -> bool:
    return {"id", "annotator", "annotation_id", "lead_time"} <= document.keys


def _read(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    exports = [_export(document, options) for document in documents]
    return parse_exports(FORMAT.name, with_uploads_matched(exports), options)


def _export(document: Document, options: ReadOptions) -> Export:
    """Each row is made back into a task with one annotation."""
    rows = document.rows()
    controls = _controls(document, options)
    answers = {key: _answers(rows, key, controls) for key in controls}
    data = [key for key in _keys(document) if key not in controls and key not in _OWN_KEYS]
    converters = _converters(rows)
    tasks, untimed = [], 0
    for number, row in enumerate(rows):
        task = {"id": row.get("id"), "data": {key: row.get(key) for key in data}}
        if _is_annotation(row):
            annotation = {key: as_text(row.get(key)) for key in _TIMES} | {
                "completed_by": structured(row.get("annotator")),
                "history": structured(as_text(row.get("history"))),
                "result": [{"from_name": key, "value": answers[key][number]} for key in controls],
                # The export omits this link. It counts only for an annotation that took no time.
                "parent_prediction": as_text(row.get("annotator")) in converters,
            }
            task["annotations"] = [annotation]
            untimed += not annotation["lead_time"]
        tasks.append(task)
    export = export_of(document, tasks, "annotator")
    if converters or (untimed > _STRAY * len(rows) and any(document.cells("lead_time"))):
        export.notes.warnings.append(
            f"{document.name}: {untimed:,} annotations took no time, so they were imported or made "
            "from a model's predictions. They count as a model's for an account that also has a "
            "timed answer to one of those tasks. Export as JSON to tell them apart."
        )
    if not export.returned and options.adjudicator is None:
        export.notes.warnings.append(
            f"{document.name}: this kind of export loses ground-truth marks and reviews. Name an "
            "adjudicator with --adjudicator, or export as JSON."
        )
    return export


def _keys(document: Document) -> list[str]:
    return list(dict.fromkeys(key for row in document.rows() for key in row))


def _is_annotation(row: Record) -> bool:
    return bool(as_text(row.get("annotation_id")) or as_text(row.get("annotator")))


def _converters(rows: Sequence[Record]) -> set[str]:
    """The accounts with a timed and an untimed answer to one task, as a bulk conversion leaves."""
    timed, untimed = (
        {
            (as_text(row.get("id")), as_text(row.get("annotator")))
            for row in filter(_is_annotation, rows)
            if (to_amount(row.get("lead_time")) > 0) == took_time
        }
        for took_time in (True, False)
    )
    return {account for _, account in timed & untimed}


def _answers(rows: Sequence[Record], key: str, controls: list[str]) -> list[Any]:
    """A control's values. A bare list holds a choice for each region, or one nested choice."""
    values = [structured(row.get(key)) for row in rows]
    lists = {at: value for at, value in enumerate(values) if _is_list_of(str, value)}
    if lists and all(len(lists[at]) in _region_counts(rows[at], controls) for at in lists):
        return [{"start": None} if as_text(value) else None for value in values]
    if any(isinstance(value, str) and value for value in values):
        return values
    return [{"choices": [value]} if at in lists else value for at, value in enumerate(values)]


def _is_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(one, kind) for one in value)


def _region_counts(row: Record, controls: list[str]) -> set[int]:
    values = (structured(row.get(key)) for key in controls)
    return {len(value) for value in values if _is_list_of(dict, value) and len(value) > 1}


def _controls(document: Document, options: ReadOptions) -> list[str]:
    """The keys that may be answers. The export does not tell them from a task's own data."""
    rows = document.rows()
    keys = [key for key in _keys(document) if key not in _OWN_KEYS]
    cells = pd.DataFrame([[as_text(row.get(key)) for key in keys] for row in rows], columns=keys)
    unlabelled = cells[[not _is_annotation(row) for row in rows]]
    named_too = options.gold, options.task, options.group
    data = {
        *all_texts(
            document, [key for key in keys if key in document.columns], [], ["id"], "annotator"
        ),
        *sent_texts(document).values(),
        *named(
            keys, (*column_names.ITEM, *column_names.GOLD, *column_names.TASK, *column_names.VECTOR)
        ),
        *find_names([*options.item, *options.text, *filter(None, named_too)], keys)[0],
        *(key for key in keys if key.startswith((round_trip_fields.PREFIX, "_data_"))),
        *(key for key in keys if (unlabelled[key] != "").any()),
    }
    tasks = cells.groupby(document.cells("id"))
    left = [key for key in keys if key not in data]
    fixed = [key for key in left if (tasks[key].nunique() == 1).all()]
    likely = {
        key for key in fixed if is_model(key) or _is_like_data(key, tasks[key].first(), rows[0])
    }
    if not likely.issuperset(left):
        data |= likely
    wanted = match_name(options.label or "", keys)
    return [key for key in keys if key == wanted or key not in data]


def _is_like_data(key: str, cells: "pd.Series[str]", row: Record) -> bool:
    """Whether a key with one value for each task names files, or tells the tasks apart."""
    order = [name for name in row if name in (key, "id", "annotator", "annotation_id")]
    # JSON-MIN writes the data before the id, unless a control has overwritten it.
    if order == [key, "id", "annotator", "annotation_id"] and not named([key], column_names.LABEL):
        return True
    distinct = cells.nunique() > max(_DISTINCT * len(cells), _FEW_TASKS)
    return bool(cells.str.match(_FILE).all() or (distinct and not cells.str.match(r"[\[{]").any()))


FORMAT = Format("label-studio-flat", each(_recognise), _read)
