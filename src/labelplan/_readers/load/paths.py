"""Paths, folders, archives and DataFrames to documents."""

import gzip
import io
import json
import math
import os
import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any, Protocol, TypeAlias

import charset_normalizer
import pandas as pd

from labelplan._core.errors import InputError, check_installed
from labelplan._core.pilot import Pilot
from labelplan._files.folders import BRAT_SUFFIXES, brat_files, files_read_in, members_read_in
from labelplan._readers.cells import as_text, cells_of
from labelplan._readers.load.document import Document, numbered_apart
from labelplan._readers.load.text import (
    WEBANNO_START,
    delimited_document,
    has_structure,
    is_conll,
    json_document,
)
from labelplan._readers.load.workbook import workbook_documents
from labelplan._readers.options import (
    MAX_FILE_BYTES,
    MAX_FILES,
    MAX_UNPACKED_BYTES,
    check_limit,
    check_table,
)

_FRAME = PurePath("DataFrame")
_INDEX = "__index_level_0__"  # as pandas saves one without a name
_SAMPLE_IT = "Use a sample."
_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_JSON_START = re.compile(rb'\s*(?:\{\s*["}]|\[\s*(?:[\[{"\]]|\d+\s*[,\]]))')
_XML_START = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*<(?:\?xml|!DOCTYPE|corpus|lexelt)")
_OTHER_FILES = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as XLSX or CSV",
    b"%PDF": "a PDF. Give the table as CSV or XLSX",
}


class Frame(Protocol):
    """A polars DataFrame or an Arrow table, neither of which need be installed."""

    @property
    def columns(self) -> Any: ...


def frame_document(source: object, path: PurePath = _FRAME) -> Document:
    frame = source if isinstance(source, pd.DataFrame) else _as_pandas(source)
    names = [
        " ".join(map(as_text, name if isinstance(name, tuple) else [name])).strip()
        for name in frame.columns
    ]
    grid = frame.set_axis(numbered_apart(names), axis="columns")
    numbered = frame.index.equals(pd.RangeIndex(len(frame)))
    for level, name in reversed(list(enumerate(frame.index.names))):
        if as_text(name) not in grid and (name or not numbered):
            grid.insert(0, as_text(name), frame.index.get_level_values(level))
    return Document(path, grid=grid.reset_index(drop=True))


def parquet_document(path: PurePath, content: bytes) -> Document:
    check_installed("parquet", f"{path.name}, a Parquet file,")
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        about = file.metadata
        size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        _check_unpacked(path, max(size, 8 * about.num_rows * about.num_columns))  # 8 bytes a cell
        check_table(path.name, about.num_columns)
        table = file.read()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(
            f"{path.name} cannot be read as Parquet ({error}). Export or download it again."
        ) from error
    return frame_document(table, path)


def _as_pandas(source: Any) -> pd.DataFrame:
    """By way of Python's values, so that integers with gaps stay integers and lists stay lists."""
    import narwhals.stable.v2 as narwhals

    try:
        table = narwhals.from_native(source).lazy().collect()
    except TypeError:
        kind = type(source).__name__
        raise InputError(f"Cannot read a {kind}. Pass a path or a DataFrame.") from None
    except narwhals.exceptions.DuplicateError:
        raise InputError("The table has two columns of one name. Rename one of them.") from None
    notes = (table.implementation.is_pyarrow() and source.schema.metadata) or {}
    features = json.loads(notes.get(b"huggingface", "{}")).get("info", {}).get("features", {})
    columns = {
        column.name: column.to_numpy()
        if column.dtype.is_float()
        else cells_of(_class_names(column.to_list(), features.get(column.name)))
        for column in table.iter_columns()
    }
    frame = pd.DataFrame({name: pd.Series(own, dtype=own.dtype) for name, own in columns.items()})
    for index in json.loads(notes.get(b"pandas", "{}")).get("index_columns", ()):
        if isinstance(index, dict):  # pandas stores evenly spaced numbers as their range
            numbers = pd.RangeIndex(
                index["start"], index["stop"], index["step"], name=index["name"]
            )
            frame.index = numbers if len(numbers) == len(frame) else frame.index
    return frame.set_index(_INDEX).rename_axis(None) if _INDEX in frame else frame


def _class_names(values: list[Any], feature: Any) -> list[Any]:
    """The Hugging Face hub stores a class as its place among the names, and no class as -1."""
    inner = feature[0] if isinstance(feature, list) else (feature or {}).get("feature", feature)
    if not isinstance(inner, dict) or inner.get("_type") != "ClassLabel":
        return values
    name = dict(enumerate(inner["names"])).get
    return [[*map(name, one)] if isinstance(one, list) else name(one) for one in values]


_One: TypeAlias = str | os.PathLike[str] | Frame
PilotInput: TypeAlias = _One | Sequence[_One] | Pilot  # a project gives a Pilot


def load(source: PilotInput, encoding: str | None, *, lines: bool = False) -> list[Document]:
    """Every document in the source. With `lines`, a .txt file is an item a line."""
    sources = [source] if isinstance(source, str) or not isinstance(source, Sequence) else source
    if not sources:
        raise InputError("No pilot was given. Name a file or a folder.")
    documents: list[Document] = []
    seen: set[Path] = set()
    for one in sources:
        if not isinstance(one, str | os.PathLike):
            documents.append(frame_document(one))
            continue
        try:
            members = []
            for file in _files(Path(one).expanduser()):
                if file.resolve() not in seen:  # a file given twice would agree with itself
                    seen.add(file.resolve())
                    members += _unpacked(file.absolute(), _content(file))
        except OSError as error:
            lacking = isinstance(error, FileNotFoundError)
            why = "does not exist" if lacking else f"cannot be opened: {error.strerror}"
            raise InputError(f"{error.filename or one} {why}. Check the path.") from error
        brat = brat_files([name for name, _ in members])
        for name, member in members:
            if name in brat:
                text, warnings = _decoded(name, member, encoding)
                # An empty .ann is an answer, so it must not pass for a file with no rows.
                documents.append(Document(name, content=text.encode() or b"\n", warnings=warnings))
            else:
                documents += _documents(name, member, encoding, lines)
    return documents


def decode(path: PurePath, content: bytes, encoding: str | None) -> str:
    return _decoded(path, content, encoding)[0]


def _decoded(path: PurePath, content: bytes, encoding: str | None) -> tuple[str, tuple[str, ...]]:
    """The text, and a warning if its encoding was found not to be UTF-8."""
    if encoding:
        try:
            return content.decode(encoding).removeprefix("\ufeff"), ()
        except (LookupError, UnicodeError) as error:
            raise InputError(
                f"{path.name} cannot be read as {encoding} ({error}). Check --encoding."
            ) from error
    # With no threshold, every encoding that fits is returned. Left to its own ranking, the
    # library reads a short UTF-8 file with one minus sign as Windows-1252.
    fits = charset_normalizer.from_bytes(
        content, cp_isolation=list(_ENCODINGS), threshold=math.inf, preemptive_behaviour=False
    )
    if not fits:
        raise InputError(
            f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252. "
            "Save it as UTF-8, or name its encoding with --encoding."
        )
    best = min(fits, key=lambda fit: list(_ENCODINGS).index(fit.encoding))
    text = str(best).removeprefix("\ufeff")
    try:
        content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        return text, (
            f"{path.name} is read as {_ENCODINGS[best.encoding]}: line {line:,} is not UTF-8. "
            "If letters look wrong, correct that line or name the encoding with --encoding.",
        )
    return text, ()


def _files(path: Path) -> list[Path]:
    files = files_read_in(path) if path.is_dir() else [path]
    if path.suffix in BRAT_SUFFIXES and path.is_file():
        files = [*filter(Path.is_file, map(path.with_suffix, BRAT_SUFFIXES))]
    if not files:
        raise InputError(
            f"The folder {path} holds no items.csv and labels.csv, and no other table or export. "
            "Name the pilot's file or its own folder."
        )
    check_limit(len(files), MAX_FILES, f"{path} holds {{}} files", "Read a part of them.")
    return sorted(files)


def _content(path: Path) -> bytes:
    check_limit(path.stat().st_size, MAX_FILE_BYTES, f"{path.name} has {{}} bytes", _SAMPLE_IT)
    with path.open("rb") as file:
        return file.read(MAX_FILE_BYTES)


def _unpacked(path: PurePath, content: bytes) -> list[tuple[PurePath, bytes]]:
    """The data files in an archive, or the file itself."""
    try:
        if content.startswith(b"\x1f\x8b"):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_UNPACKED_BYTES + 1)
            _check_unpacked(path, len(content))
            return [(path.with_suffix(""), content)]
        if not content.startswith(b"PK\x03\x04"):
            return [(path, content)]
        archive = zipfile.ZipFile(io.BytesIO(content))
        check_limit(len(archive.infolist()), MAX_FILES, f"{path.name} holds {{}} files", _SAMPLE_IT)
        _check_unpacked(path, sum(member.file_size for member in archive.infolist()))
        if "xl/workbook.xml" in archive.namelist():
            return [(path, content)]
        if {"mimetype", "[Content_Types].xml"} & set(archive.namelist()):
            raise InputError(f"{path.name} is not an XLSX workbook. Save it as XLSX or CSV.")
        names = members_read_in(archive)
        if not names:
            raise InputError(f"{path.name} holds no table or export. Check the archive.")
        return [(path / name.lstrip("/"), archive.read(name)) for name in sorted(set(names))]
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError) as error:
        raise InputError(
            f"{path.name} cannot be unpacked ({error}). Export or download it again."
        ) from error


def _check_unpacked(path: PurePath, size: int) -> None:
    check_limit(size, MAX_UNPACKED_BYTES, f"{path.name} unpacks to at least {{}} bytes", _SAMPLE_IT)


def _documents(path: PurePath, content: bytes, encoding: str | None, lines: bool) -> list[Document]:
    if content.startswith(b"PK\x03\x04"):
        _unpacked(path, content)  # a workbook inside an archive has the same limits
        return workbook_documents(path, content)
    if content.startswith(b"PAR1") and (b"\0" in content or path.suffix.lower() == ".parquet"):
        return [parquet_document(path, content)]
    for start, advice in _OTHER_FILES.items():
        if content.startswith(start):
            raise InputError(f"{path.name} is {advice}.")
    if path.suffix.lower() == ".xml" or _XML_START.match(content):
        return [Document(path, content=content)]  # XML declares its own encoding
    text, warnings = _decoded(path, content, encoding)
    document = _text_document(path, text, lines)
    return [replace(document, warnings=warnings + document.warnings)]


def _text_document(path: PurePath, text: str, lines: bool) -> Document:
    suffix = path.suffix.lower()
    if "\0" in text:
        raise InputError(
            f"{path.name} holds NUL characters, so it is not plain text. "
            "Save it as CSV in UTF-8, or check --encoding."
        )
    if suffix == ".key" or text.startswith(WEBANNO_START) or is_conll(path, text):
        return Document(path, content=text.encode())
    if lines and suffix == ".txt" and not has_structure(text):
        texts = [line.strip() for line in re.split(r"[\r\n]", text)]
        return Document(path, records=[{"text": text} for text in texts if text])
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(text[:200].encode()):
        return json_document(path, text)
    return delimited_document(path, text.encode())
