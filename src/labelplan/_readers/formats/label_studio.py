"""Label Studio: tasks with their annotations and reviews, or a row for each annotation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

import pandas as pd

from labelplan._core.names import is_model_name
from labelplan._readers import column_names, round_trip_fields
from labelplan._readers.cells import as_text, listed
from labelplan._readers.column_names import named
from labelplan._readers.formats.entries import Entry, Export, Response, sent_texts
from labelplan._readers.formats.export import parse_exports
from labelplan._readers.guess.choices import structured
from labelplan._readers.guess.numbers import to_amount
from labelplan._readers.guess.texts import all_texts
from labelplan._readers.load.document import Document, Fields, find_names, match_name
from labelplan._readers.options import ReadOptions
from labelplan._readers.parsed_file import MODEL_OUTPUT, Format, Notes, ParsedFile, each

_IMPORT_KEYS = frozenset({"id", "data", "meta", "predictions"})
_CLASS_KEYS = frozenset({"choices", "taxonomy", "rating"})
_REGION_KEYS = frozenset({"start", "startOffset", "x", "points", "rle", "ranges", "sequence"})
_VERDICTS = {"accepted": True, "fixed_and_accepted": True, "rejected": False}
_BY_ANNOTATOR = ("submitted", "updated")
# What a project puts before the name of an uploaded file.
_UPLOAD = re.compile(r"^\S*\bupload/(\d+/)?[0-9a-f]{8}-")
_TIMES = ("created_at", "updated_at", "lead_time")
_OWN_KEYS = frozenset({"id", "annotator", "annotation_id", "agreement", "history", *_TIMES})
_FILE = r"(?i)\w+://|/data/|.*\.(jpe?g|png|gif|tiff?|webp|wav|mp[34]|ogg|pdf)$"
_STRAY = 0.1  # of the rows
_DISTINCT = 0.8  # of the tasks
_FEW_TASKS = 10  # so few may each have a class of their own


def _account_name(account: Any) -> str:
    """A user is a number, an email address or an object that holds them."""
    if isinstance(account, dict):
        return as_text(account.get("email") or account.get("id"))
    return as_text(account).strip()


def _recognise(document: Document) -> bool:
    has_data = any(isinstance(task.get("data"), dict) for task in document.records[:20])
    return has_data and (
        bool(document.keys & {"annotations", "completions"}) or document.keys <= _IMPORT_KEYS
    )


def _read(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    exports = [export_of(document, document.records) for document in documents]
    return parse_exports(FORMAT.name, with_uploads_matched(exports), options)


def export_of(document: Document, tasks: Sequence[Fields], author: str = "completed_by") -> Export:
    notes = Notes()
    annotations = [annotation for task in tasks for annotation in _annotations(task)]
    regulars = {
        _author(one) for one in annotations if not one.get("ground_truth") and not _dropped(one)
    }
    entries = []
    for task in tasks:
        responses = [one for made in _annotations(task) for one in _responses(made, regulars)]
        entries.append(Entry(as_text(task.get("id")), task["data"], responses, _predictions(task)))
        notes.dropped["draft"] += len(task.get("drafts") or ())
    fixed = [one for one in annotations if _last_action(one) == "fixed_and_accepted"]
    if lost := sum(not _dropped(one) and _before_review(one) is None for one in fixed):
        notes.warnings.append(
            f"{document.name}: reviewers fixed {lost:,} annotations whose first answer is not in "
            "the export, so those annotators may look more accurate than they are."
        )
    export = Export(document, entries, "id", author, notes)
    _warn_of_rejections(export, tasks)
    return export


def _warn_of_rejections(export: Export, tasks: Sequence[Fields]) -> None:
    """A rejection says that an answer is wrong and not what is right, so it gives no gold."""
    verdicts = [[_verdict(one) for one in _annotations(task)] for task in tasks]
    rejected = {
        entry.id for entry, own in zip(export.entries, verdicts, strict=True) if False in own
    }
    settled = {entry.id for entry in export.entries if any(one.gold for one in entry.responses)}
    if unsettled := sorted(rejected - settled, key=lambda id: (len(id), id)):
        given = [verdict for own in verdicts for verdict in own if verdict is not None]
        export.notes.warnings.append(
            f"{export.document.name}: reviewers rejected {given.count(False):,} of the "
            f"{len(given):,} answers that they saw, and some tasks have no accepted "
            "answer. Only accepted answers give gold, so accuracy against gold is too high "
            f"({given.count(True) / len(given):.0%} were accepted), and merge keeps the rejected "
            f"labels. Fix these tasks, or give their gold in another file: {listed(unsettled)}."
        )


def with_uploads_matched(exports: Sequence[Export]) -> list[Export]:
    """Each project stores an uploaded file under its own prefix, so only the name can match."""
    if len(exports) < 2:
        return list(exports)
    paths = [
        {
            one
            for entry in export.entries
            for one in entry.fields.values()
            if _UPLOAD.match(as_text(one))
        }
        for export in exports
    ]
    names = {path: _UPLOAD.sub("", path) for own in paths for path in own}
    apart = len(names) == sum(len({names[path] for path in own}) for own in paths)
    if not apart or len(set(names.values())) == len(names):
        return list(exports)
    exports[0].notes.warnings.append("Files uploaded to separate projects are matched by name.")
    return [
        export.with_fields(lambda own: {key: names.get(as_text(own[key]), own[key]) for key in own})
        for export in exports
    ]


def _annotations(task: Fields) -> list[Fields]:
    return task.get("annotations") or task.get("completions") or []


def _author(annotation: Fields) -> str:
    return _account_name(annotation.get("completed_by"))


def _dropped(annotation: Fields) -> str:
    """Why it is not its author's label. Bulk actions credit whoever ran them, and take no time."""
    if annotation.get("was_cancelled") or annotation.get("skipped"):
        return "skipped"
    actions = {_last_action(annotation), *(step.get("action") for step in _history(annotation))}
    if not actions.isdisjoint(_BY_ANNOTATOR):
        return ""
    untimed = not to_amount(annotation.get("lead_time")) > 0
    if "prediction" in actions or (untimed and annotation.get("parent_prediction")):
        return MODEL_OUTPUT
    if "propagated_annotation" in actions or (untimed and annotation.get("parent_annotation")):
        return "copy of another annotation"
    return ""


def _responses(annotation: Fields, regulars: set[str]) -> Iterator[Response]:
    """The annotator's own answer, and gold where it is marked so or a reviewer accepted it."""
    own = Response(
        annotator=_author(annotation),
        answers=_answers(_before_review(annotation) or annotation.get("result")),
        dropped=_dropped(annotation),
        time=as_text(annotation.get("updated_at") or annotation.get("created_at")),
        seconds=to_amount(annotation.get("lead_time")),
    )
    marked = annotation.get("ground_truth")
    if own.dropped != MODEL_OUTPUT and (own.dropped or not marked or own.annotator in regulars):
        yield own
    if own.dropped != "skipped" and (marked or _verdict(annotation)):
        fixes = [review.get("fixed_annotation_history_result") for review in _reviews(annotation)]
        final = next(filter(None, reversed(fixes)), annotation.get("result"))
        yield replace(own, answers=_answers(final), dropped="", gold=True)


def _predictions(task: Fields) -> list[Response]:
    """Where the export gives only a prediction's id, an annotation made from it stands in."""
    given = task.get("predictions") or ()
    whole = [one for one in given if isinstance(one, dict)]
    missing = [one for one in given if not isinstance(one, dict)]
    for copy in (one for one in _annotations(task) if _dropped(one) == MODEL_OUTPUT):
        parent, result = copy.get("parent_prediction"), _before_review(copy) or copy.get("result")
        if not any(parent == one.get("id") or result == one.get("result") for one in whole):
            whole.append((copy.get("prediction") or {}) | {"id": parent, "result": result})
            missing = [one for one in missing if one != parent]
    return [Response("", {})] * len(missing) + [
        Response(
            as_text(one.get("model_version")),
            _answers([part for part in one.get("result") or () if isinstance(part, dict)]),
            score=one.get("score"),
            time=as_text(one.get("created_at")),
        )
        for one in whole
    ]


def _in_order(events: Any) -> list[Fields]:
    if not events:
        return []
    return sorted(
        (event for event in events if isinstance(event, dict)),
        key=lambda event: (as_text(event.get("created_at")), to_amount(event.get("id"))),
    )


def _reviews(annotation: Fields) -> list[Fields]:
    return _in_order(annotation.get("reviews"))


def _history(annotation: Fields) -> list[Fields]:
    return [step for step in _in_order(annotation.get("history")) if step.get("action")]


def _last_action(annotation: Fields) -> str:
    actions = (step["action"] for step in reversed(_history(annotation)))
    return as_text(annotation.get("last_action") or next(actions, ""))


def _verdict(annotation: Fields) -> bool | None:
    """Whether a reviewer accepted the annotation as it stands. None if nobody has judged it."""
    action, reviews = _last_action(annotation), _reviews(annotation)
    if reviews and action not in ("updated", "deleted_review"):
        return bool(reviews[-1].get("accepted"))
    return _VERDICTS.get(action)


def _before_review(annotation: Fields) -> list[Fields] | None:
    """The annotator's result, where a reviewer's may have overwritten it."""
    earlier = [review.get("previous_annotation_history_result") for review in _reviews(annotation)]
    unfixed = takewhile(lambda step: step["action"] != "fixed_and_accepted", _history(annotation))
    if len(steps := list(unfixed)) < len(_history(annotation)):
        earlier += [step.get("result") for step in reversed(steps)]
    return next(filter(None, earlier), None)


def _answers(results: list[Fields] | None) -> dict[str, list[Any]]:
    """Each control's values. Relations between regions belong to no control."""
    answers: dict[str, list[Any]] = {}
    for result in results or ():
        if "from_name" in result:
            value = _value(result.get("value"))
            answers.setdefault(result["from_name"], []).extend(
                value if isinstance(value, list) else [value]
            )
    return answers


def _value(value: Any) -> Any:
    """A class given to a region is not the item's, and nested choices are paths of a taxonomy."""
    if isinstance(value, list):
        return list(map(_value, value))
    if not isinstance(value, dict):
        return value
    if not _REGION_KEYS.isdisjoint(value):
        return {key: value[key] for key in value.keys() - _CLASS_KEYS}
    choices = value.get("choices")
    if isinstance(choices, list) and any(isinstance(choice, list) for choice in choices):
        return {"taxonomy": [one if isinstance(one, list) else [one] for one in choices]}
    return value


FORMAT = Format("label-studio", each(_recognise), _read)


def _is_flat(document: Document) -> bool:
    return {"id", "annotator", "annotation_id", "lead_time"} <= document.keys


def _read_flat(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    exports = [_flat_export(document, options) for document in documents]
    return parse_exports(FLAT.name, with_uploads_matched(exports), options)


def _flat_export(document: Document, options: ReadOptions) -> Export:
    """Each row is made back into a task with one annotation."""
    rows = document.rows()
    controls = _controls(document, options)
    answers = {key: _flat_answers(rows, key, controls) for key in controls}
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


def _is_annotation(row: Fields) -> bool:
    return bool(as_text(row.get("annotation_id")) or as_text(row.get("annotator")))


def _converters(rows: Sequence[Fields]) -> set[str]:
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


def _flat_answers(rows: Sequence[Fields], key: str, controls: list[str]) -> list[Any]:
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


def _region_counts(row: Fields, controls: list[str]) -> set[int]:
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
        key
        for key in fixed
        if is_model_name(key) or _is_like_data(key, tasks[key].first(), rows[0])
    }
    if not likely.issuperset(left):
        data |= likely
    wanted = match_name(options.label or "", keys)
    return [key for key in keys if key == wanted or key not in data]


def _is_like_data(key: str, cells: "pd.Series[str]", row: Fields) -> bool:
    """Whether a key with one value for each task names files, or tells the tasks apart."""
    order = [name for name in row if name in (key, "id", "annotator", "annotation_id")]
    # JSON-MIN writes the data before the id, unless a control has overwritten it.
    if order == [key, "id", "annotator", "annotation_id"] and not named([key], column_names.LABEL):
        return True
    distinct = cells.nunique() > max(_DISTINCT * len(cells), _FEW_TASKS)
    return bool(cells.str.match(_FILE).all() or (distinct and not cells.str.match(r"[\[{]").any()))


FLAT = Format("label-studio-flat", each(_is_flat), _read_flat)
