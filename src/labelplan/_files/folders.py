"""Which files of a folder or an archive are data, and which are labelplan's own output.

Content tells them apart, since files are copied and renamed, and release 0.1 kept no record.
"""

import codecs
import gzip
import json
import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path, PurePath
from typing import IO, Any, TypeVar

from labelplan._files.written import read_written

_HEAD_BYTES = 2**18
_MOST_BYTES = 10**9  # parsed to tell; the readers refuse a larger file
_RESULT = re.compile(r'\s*\{\s*"schema"\s*:\s*\d+\s*(?:,\s*"command"\s*:\s*"(\w+)"|\})')
_RESULT_KEYS = {"schema", "command", "reading"}
MERGED_COLUMNS = {"item", "label", "confidence", "source", "tie"}
_HEADERS = (
    MERGED_COLUMNS,
    {"curve", "strategy", "score", "low", "high"},  # curves.csv
)
# What a task has before anyone answers it: in Label Studio, Prodigy or doccano, and Argilla.
_IMPORT_KEYS = ({"data"}, {"text", "meta", "options"}, {"id", "fields", "metadata"})
_FIELD_PREFIX = "labelplan_"


def is_own_output(file: IO[bytes]) -> bool:
    """Whether it is a result, curves, merged labels or a tool's import file.

    A batch and the two-file layout are data, although labelplan writes them.
    """
    head = _head(file)
    if head.lstrip().startswith(("{", "[", "<")):
        is_merged = set(re.findall(r'"(\w+)":', head.partition("\n")[0])) >= MERGED_COLUMNS
        return is_merged or result_command(file) is not None or is_import_file(file)
    line = re.split(r"[\r\n]", head, maxsplit=1)[0]
    if head.startswith(("PK\x03\x04", "PAR1")):
        line = _first_row(file, is_parquet=head.startswith("PAR1"))
    header = set(re.findall(r"\w+", line.lower()))
    return "annotator" not in header and any(columns <= header for columns in _HEADERS)


def result_command(file: IO[bytes]) -> str | None:
    """The command whose result it is, or None if it is not one."""
    head = _head(file)
    if found := _RESULT.match(head):
        return found[1] or ""
    if head.lstrip().startswith("{") and '"command"' in head:  # its keys may have been sorted
        records = _records(file)
        if len(records) == 1 and records[0].keys() >= _RESULT_KEYS:
            return str(records[0]["command"])
    return None


def is_import_file(file: IO[bytes]) -> bool:
    """Whether `next` wrote it for an annotation tool, and it holds no answer."""
    head = _head(file)
    if head.startswith("<View>"):
        return f'name="{_FIELD_PREFIX}note"' in head
    records = _records(file) if re.search(f'"{_FIELD_PREFIX}(step|class)"', head) else []
    keys = {key for record in records for key in record if not _was_sent(key, record[key])}
    return bool(records) and any(keys <= known for known in _IMPORT_KEYS)


def _was_sent(key: str, value: Any) -> bool:
    """labelplan's own fields, doccano's empty answer, and the marks for an adjudicator."""
    if key == "predictions" and isinstance(value, list):
        return all(f"'model_version': '{_FIELD_PREFIX}" in str(one) for one in value)
    return key.startswith(_FIELD_PREFIX) or (key, value) == ("label", [])


def _head(file: IO[bytes]) -> str:
    file.seek(0)
    head = file.read(_HEAD_BYTES)
    is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell saves
    return head.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")


def _first_row(file: IO[bytes], is_parquet: bool) -> str:
    """Or else of a workbook, since people save a table that they have looked at in Excel."""
    import openpyxl

    try:
        if is_parquet:
            import pyarrow.parquet

            return " ".join(pyarrow.parquet.read_schema(file).names)
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            sheet = openpyxl.load_workbook(file, read_only=True).worksheets[0]
            return " ".join(map(str, next(sheet.iter_rows(max_row=1, values_only=True))))
    except Exception:  # another archive, or a damaged one, which the readers will report
        return ""


def _records(file: IO[bytes]) -> list[dict[str, Any]]:
    """The objects in JSON or JSON Lines, or none if it is something else."""
    file.seek(0)
    content = file.read(_MOST_BYTES)
    for parts in [content], content.splitlines():
        try:
            values = [json.loads(part) for part in parts if part.strip()]
        except (ValueError, RecursionError):
            continue
        records = [one for v in values for one in (v if isinstance(v, list) else [v])]
        return records if all(isinstance(one, dict) for one in records) else []
    return []


LAYOUT_FILES = ("items.csv", "labels.csv")
SET_ASIDE = "labelplan-set-aside"  # the folder for files that were in the way of an output
BRAT_SUFFIXES = (".ann", ".txt")
CONLL_SUFFIXES = frozenset({".conll", ".bio", ".iob", ".iob2", ".bioes"})
INCEPTION_FOLDERS = ("annotation", "curation")  # each has a folder for each document
_Path = TypeVar("_Path", bound=PurePath)
_DATA_SUFFIXES = frozenset(
    {".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".ndjson", ".manifest", ".key", ".xml", ".parquet"}
    | CONLL_SUFFIXES
)


def files_read_in(folder: Path) -> list[Path]:
    """SageMaker's or the two-file layout, the data files in the folder, or spans below it."""
    if manifests := [*folder.glob("manifests/output/*.manifest")]:
        return [*manifests, *folder.glob("annotations/worker-response/*/*/*.json")]
    layout = [folder / name for name in LAYOUT_FILES]
    if all(_holds_data(file) for file in layout):
        return layout
    own = [file for file in data_files_in(folder) if not file.name.startswith("exportedproject")]
    if own := own + _of_marked_text(folder.iterdir()):
        return own
    below = [path for depth in (2, 3) for path in folder.glob("/".join("*" * depth))]
    tagged = [path for path in below if path.suffix in CONLL_SUFFIXES and is_data(path)]
    return _of_marked_text(below) or [*filter(_holds_data, tagged)] or data_files_in(folder)


def brat_files(paths: Collection[_Path]) -> set[_Path]:
    """The annotations, and the texts in their folders."""
    folders = {path.parent for path in paths if path.suffix == ".ann"}
    return {path for path in paths if path.parent in folders and path.suffix in BRAT_SUFFIXES}


def _of_marked_text(paths: Iterable[_Path]) -> list[_Path]:
    """brat's files, and the annotations in an export of an INCEpTION project."""
    paths = [path for path in paths if is_data(path, *BRAT_SUFFIXES)]
    brat = brat_files(paths)
    return [
        path
        for path in paths
        if path in brat
        or (path.parent.parent.name in INCEPTION_FOLDERS and path.suffix in (".tsv", ".conll"))
    ]


def data_files_in(folder: Path) -> list[Path]:
    named = (file for file in folder.iterdir() if is_data(PurePath(file.name), ".zip", ".gz"))
    return [file for file in named if _holds_data(file)]


def members_read_in(archive: zipfile.ZipFile) -> list[str]:
    """The names of the data files in an archive."""
    paths = {PurePath(name): name for name in archive.namelist()}
    if marked := _of_marked_text(paths):
        return [paths[path] for path in marked]
    names = []
    for name in sorted(set(archive.namelist())):
        if is_data(PurePath(name)):
            with archive.open(name) as member:
                names += [] if is_own_output(member) else [name]
    return names


def is_data(path: PurePath, *more_suffixes: str) -> bool:
    """Judging by its name. Hidden files, Excel's lock files and files set aside are not."""
    ignored = path.name.startswith((".", "~$")) or SET_ASIDE in path.parts
    return path.suffix.lower() in (*_DATA_SUFFIXES, *more_suffixes) and not ignored


def _is_recorded(path: Path) -> bool:
    """Merged tags may equal a person's to the byte, so only their folder's record can tell."""
    entry = (read_written(path.parent) or {}).get(path.name)
    return entry is not None and entry.matches(path)


def _holds_data(path: Path) -> bool:
    if not path.is_file() or (path.suffix.lower() in CONLL_SUFFIXES and _is_recorded(path)):
        return False
    try:
        with path.open("rb") as file:
            packed = path.suffix.lower() == ".gz"
            return not is_own_output(gzip.GzipFile(fileobj=file) if packed else file)  # type: ignore[arg-type]
    except (OSError, EOFError, zlib.error):
        return True  # so that the reader says what is wrong with it
