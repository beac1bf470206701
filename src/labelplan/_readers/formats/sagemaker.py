"""A SageMaker Ground Truth job: the output manifest and the workers' responses beside it."""

from collections import defaultdict
from collections.abc import Sequence

from labelplan._core.errors import InputError
from labelplan._readers.cells import as_text
from labelplan._readers.formats.entries import ANY_QUESTION, Entry, Export, Prediction, Response
from labelplan._readers.formats.export import parse_exports
from labelplan._readers.formats.radio_buttons import with_buttons_merged
from labelplan._readers.guess.numbers import to_amount
from labelplan._readers.load.document import Document, Record
from labelplan._readers.options import ReadOptions
from labelplan._readers.parsed_file import Format, Notes, ParsedFile, each

_METADATA = "-metadata"


def _is_manifest(document: Document) -> bool:
    labelled = any(key.endswith(_METADATA) for key in document.keys)
    has_source = bool(document.keys & {"source", "source-ref"})
    return has_source and (labelled or document.path.suffix == ".manifest")


def _recognise(document: Document) -> bool:
    is_response = "worker-response" in document.path.parts and "answers" in document.keys
    return is_response or _is_manifest(document)


def _read(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    manifests = [document for document in documents if _is_manifest(document)]
    if len(manifests) != 1:
        raise InputError(
            f"Found {len(manifests)} SageMaker manifests. Give the folder of one job, which "
            "holds manifests/output and annotations/worker-response."
        )
    responses = [document for document in documents if document is not manifests[0]]
    return parse_exports(FORMAT.name, [_export(manifests[0], responses)], options)


def _export(manifest: Document, files: Sequence[Document]) -> Export:
    notes, entries = Notes(), []
    responses: defaultdict[str, list[Response]] = defaultdict(list)
    given = [(file, one) for file in files for record in file.records for one in record["answers"]]
    forms = with_buttons_merged([_form(answer["answerContent"]) for _, answer in given])
    for (file, answer), form in zip(given, forms, strict=True):
        responses[file.path.parent.name].append(_response(answer, form))
    for number, line in enumerate(manifest.records):
        predictions = [
            Prediction(
                "auto-labeling", {ANY_QUESTION: one.get("class-name")}, one.get("confidence")
            )
            for one in _results(line)
            if one.get("human-annotated") == "no"
        ]
        notes.dropped["consolidated label"] += len(_results(line)) - len(predictions)
        own = responses.pop(str(number), [])
        entries.append(Entry(str(number), _fields(line), own, predictions))
    if notes.dropped["consolidated label"] and not files:
        raise InputError(
            f"{manifest.name} holds only consolidated labels, and not each worker's. Give the "
            "job's whole folder, with annotations/worker-response."
        )
    if responses or not _lines_match(manifest, entries):
        raise InputError(
            f"The folders under worker-response do not match the lines of {manifest.name}. "
            "Give the job's folder unchanged, with the whole manifest."
        )
    if len({file.path.parent.parent.name for file in files}) > 1:
        notes.warnings.append(
            "The job has several iterations. Each folder's number is taken as a line of the "
            "manifest, from 0: check a few items with labelplan convert."
        )
    return Export(manifest, entries, "manifest line", "workerId", notes)


def _results(line: Record) -> list[Record]:
    return [value for key, value in line.items() if key.endswith(_METADATA)]


def _fields(line: Record) -> Record:
    fields = {
        key: value
        for key, value in line.items()
        if not key.endswith(_METADATA) and key + _METADATA not in line
    }
    return {"text" if key == "source" else key: value for key, value in fields.items()}


def _form(content: Record) -> Record:
    """The answers by name, with one for each radio button."""
    form = {}
    for name, value in content.items():
        if not isinstance(value, dict):
            form[name] = value
        elif all(isinstance(one, bool) for one in value.values()):
            form |= {f"{name}.{button}": pressed for button, pressed in value.items()}
        else:
            form[name] = value.get("label", value.get("labels", value))
    return form


def _response(answer: Record, form: Record) -> Response:
    return Response(
        annotator=as_text(answer.get("workerId")),
        answers=form,
        time=as_text(answer.get("submissionTime")),
        seconds=to_amount(answer.get("timeSpentInSeconds")),
    )


def _lines_match(manifest: Document, entries: Sequence[Entry]) -> bool:
    """A consolidated label is nearly always one that a worker gave, if the lines are in step."""
    found = []
    for line, entry in zip(manifest.records, entries, strict=True):
        classes = {result["class-name"] for result in _results(line) if "class-name" in result}
        values = (value for one in entry.responses for value in one.answers.values())
        given = {
            as_text(one)
            for value in values
            for one in (value if isinstance(value, list) else [value])
        }
        if classes and given:
            found.append(not classes.isdisjoint(given))
    return sum(found) >= 0.8 * len(found)


FORMAT = Format("sagemaker", each(_recognise), _read)
