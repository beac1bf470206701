"""A SageMaker Ground Truth job: the output manifest and the workers' responses beside it."""

from collections import defaultdict
from collections.abc import Sequence

from labelplan._core.errors import InputError
from labelplan._readers.cells import as_text
from labelplan._readers.formats.entries import Entry, Export, Response
from labelplan._readers.formats.export import export_parts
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
    return export_parts(FORMAT.name, [_export(manifests[0], responses)], options)


def _export(manifest: Document, files: Sequence[Document]) -> Export:
    notes, entries = Notes(), []
    responses: defaultdict[str, list[Response]] = defaultdict(list)
    for file in files:
        answers = (answer for record in file.records for answer in record["answers"])
        responses[file.path.parent.name] += map(_response, answers)
    for number, line in enumerate(manifest.records):
        for result in _results(line):
            by_model = result.get("human-annotated") == "no"
            notes.dropped["model output" if by_model else "consolidated label"] += 1
        entries.append(Entry(str(number), _fields(line), responses.pop(str(number), [])))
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


def _response(answer: Record) -> Response:
    content = answer["answerContent"]
    return Response(
        annotator=as_text(answer.get("workerId")),
        answers={
            name: value.get("label", value.get("labels", value))
            if isinstance(value, dict)
            else value
            for name, value in content.items()
        },
        time=as_text(answer.get("submissionTime")),
        seconds=to_amount(answer.get("timeSpentInSeconds")),
    )


def _lines_match(manifest: Document, entries: Sequence[Entry]) -> bool:
    """A consolidated label is nearly always one that a worker gave, if the lines are in step."""
    found = []
    for line, entry in zip(manifest.records, entries, strict=True):
        classes = {result["class-name"] for result in _results(line) if "class-name" in result}
        given = {as_text(value) for one in entry.responses for value in one.answers.values()}
        if classes and given:
            found.append(not classes.isdisjoint(given))
    return sum(found) >= 0.8 * len(found)


FORMAT = Format("sagemaker", each(_recognise), _read)
