"""Writing files safely, and CSV that a spreadsheet will not run."""

import contextlib
import csv
import io
import re
import secrets
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath

import pandas as pd

from labelplan._core.errors import InputError

LAYOUT_FILES = ("items.csv", "labels.csv")
_DATA_SUFFIXES = frozenset(
    {".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".ndjson", ".manifest", ".key", ".xml"}
)

# Apostrophes before a formula match too, so that adding one can always be undone.
_FORMULA = re.compile(
    r"'*(?:[\t\r]|\s*[=@]|\s*[+-](?!(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d+)?)?\Z))"
)


def make_inert(cell: str) -> str:
    """The cell, behind an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def undo_inert(cell: str) -> str:
    """The inverse of `make_inert`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def csv_bytes(table: pd.DataFrame) -> bytes:
    """The table as UTF-8 CSV without its index, with missing values as empty cells."""
    columns = [
        [make_inert(str(cell)) for cell in column.astype(object).where(column.notna(), "").tolist()]
        for _, column in table.items()
    ]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(make_inert(str(name)) for name in table.columns)
    writer.writerows(zip(*columns, strict=True))
    return text.getvalue().encode("utf-8")


def write_files(
    folder: Path, files: Mapping[str, bytes], *, inputs: Iterable[Path] = ()
) -> list[Path]:
    """Write the files under `folder`, leaving none half-written and no input replaced."""
    targets = {folder / name: content for name, content in files.items()}
    drafts = {path: path.with_name(f".{secrets.token_hex(8)}.tmp") for path in targets}
    target = folder
    try:
        protected = [file for source in inputs for file in _input_files(Path(source))]
        for target in targets:
            _check_target(target, protected)
        for target, content in targets.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            drafts[target].write_bytes(content)
        for target, draft in drafts.items():
            draft.replace(target)
    except OSError as error:
        raise InputError(
            f"Cannot write {target}: {error.strerror}. Choose another place with --out."
        ) from error
    finally:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                draft.unlink()
    return list(targets)


def files_read_in(folder: Path) -> list[Path]:
    """The two-file layout, or else every table, export and archive directly in the folder."""
    if all((folder / name).is_file() for name in LAYOUT_FILES):
        return [folder / name for name in LAYOUT_FILES]
    return [file for file in folder.iterdir() if file.is_file() and is_data(file, ".zip", ".gz")]


def is_data(path: PurePath, *more_suffixes: str) -> bool:
    """Hidden files, the lock files that Excel leaves and an earlier result are not data."""
    ignored = path.name.startswith((".", "~$")) or path.name == "result.json"
    return path.suffix.lower() in (*_DATA_SUFFIXES, *more_suffixes) and not ignored


def _input_files(source: Path) -> list[Path]:
    files = files_read_in(source) if source.is_dir() else [source]
    return [file for file in files if file.exists()]


def _check_target(target: Path, protected: list[Path]) -> None:
    if target.is_dir():
        raise InputError(f"Cannot write {target}: it is a folder. Choose another name with --out.")
    if target.exists() and any(target.samefile(file) for file in protected):
        raise InputError(
            f"{target} is an input, and writing would replace it. Choose another place with --out."
        )
