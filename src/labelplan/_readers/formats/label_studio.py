"""Label Studio's JSON export and import: tasks with their annotations and reviews."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from labelplan._readers.cells import as_text
from labelplan._readers.formats.entries import Entry, Export, Response
from labelplan._readers.formats.export import export_parts
from labelplan._readers.guess.numbers import to_amount
from labelplan._readers.load.document import Document, Record
from labelplan._readers.options import ReadOptions
from labelplan._readers.parsed_file import Format, Notes, ParsedFile, each

_IMPORT_KEYS = frozenset({"id", "data", "meta", "predictions"})


def account_name(account: Any) -> str:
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
    return export_parts(FORMAT.name, [_export(document) for document in documents], options)


def _export(document: Document) -> Export:
    notes = Notes()
    annotations = [annotation for task in document.records for annotation in _annotations(task)]
    regulars = {
        _author(one) for one in annotations if not one.get("ground_truth") and not _skipped(one)
    }
    entries = []
    for task in document.records:
        responses = [one for made in _annotations(task) for one in _responses(made, regulars)]
        entries.append(Entry(as_text(task.get("id")), task["data"], responses))
        notes.dropped["draft"] += len(task.get("drafts") or ())
        notes.dropped["model output"] += len(task.get("predictions") or ())
    fixed = [one for one in annotations if one.get("last_action") == "fixed_and_accepted"]
    if lost := sum(_before_review(one) is None for one in fixed):
        notes.warnings.append(
            f"{document.name}: reviewers fixed {lost:,} annotations whose first answer is not in "
            "the export, so those annotators may look more accurate than they are."
        )
    return Export(document, entries, "id", "completed_by", notes)


def _annotations(task: Record) -> list[Record]:
    return task.get("annotations") or task.get("completions") or []


def _author(annotation: Record) -> str:
    return account_name(annotation.get("completed_by"))


def _skipped(annotation: Record) -> bool:
    return bool(annotation.get("was_cancelled") or annotation.get("skipped"))


def _responses(annotation: Record, regulars: set[str]) -> Iterator[Response]:
    """The annotator's own answer, and gold where it is marked so or a reviewer accepted it."""
    own = Response(
        annotator=_author(annotation),
        answers=_answers(_before_review(annotation) or annotation.get("result")),
        dropped="skipped" if _skipped(annotation) else "",
        time=as_text(annotation.get("updated_at") or annotation.get("created_at")),
        seconds=to_amount(annotation.get("lead_time")),
    )
    marked = annotation.get("ground_truth")
    if own.dropped or not marked or own.annotator in regulars:
        yield own
    if not own.dropped and (marked or _accepted(annotation)):
        fixes = [review.get("fixed_annotation_history_result") for review in _reviews(annotation)]
        final = next(filter(None, reversed(fixes)), annotation.get("result"))
        yield replace(own, answers=_answers(final), gold=True)


def _reviews(annotation: Record) -> list[Record]:
    reviews = [review for review in annotation.get("reviews") or () if isinstance(review, dict)]
    return sorted(reviews, key=lambda review: as_text(review.get("created_at")))


def _accepted(annotation: Record) -> bool:
    if reviews := _reviews(annotation):
        return bool(reviews[-1].get("accepted"))
    return annotation.get("last_action") in ("accepted", "fixed_and_accepted")


def _before_review(annotation: Record) -> list[Record] | None:
    earlier = (review.get("previous_annotation_history_result") for review in _reviews(annotation))
    return next(filter(None, earlier), None)


def _answers(results: list[Record] | None) -> dict[str, list[Any]]:
    """Each control's values. Relations between regions belong to no control."""
    answers: dict[str, list[Any]] = {}
    for result in results or ():
        if "from_name" in result:
            answers.setdefault(result["from_name"], []).append(result.get("value"))
    return answers


FORMAT = Format("label-studio", each(_recognise), _read)
