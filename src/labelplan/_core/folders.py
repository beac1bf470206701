"""Which files of a folder or an archive are data."""

import gzip
import zipfile
import zlib
from pathlib import Path, PurePath

from labelplan._core.own_output import is_own_output

LAYOUT_FILES = ("items.csv", "labels.csv")
SET_ASIDE = "labelplan-set-aside"  # the folder for files that were in the way of an output
_DATA_SUFFIXES = frozenset(
    {".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".ndjson", ".manifest", ".key", ".xml"}
)


def files_read_in(folder: Path) -> list[Path]:
    """SageMaker's or the two-file layout, or else the data files directly in the folder."""
    if manifests := [*folder.glob("manifests/output/*.manifest")]:
        return [*manifests, *folder.glob("annotations/worker-response/*/*/*.json")]
    layout = [folder / name for name in LAYOUT_FILES]
    if all(_holds_data(file) for file in layout):
        return layout
    return data_files_in(folder)


def data_files_in(folder: Path) -> list[Path]:
    named = (file for file in folder.iterdir() if is_data(PurePath(file.name), ".zip", ".gz"))
    return [file for file in named if _holds_data(file)]


def members_read_in(archive: zipfile.ZipFile) -> list[str]:
    """The names of the data files in an archive."""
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


def _holds_data(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            packed = path.suffix.lower() == ".gz"
            return not is_own_output(gzip.GzipFile(fileobj=file) if packed else file)  # type: ignore[arg-type]
    except (OSError, EOFError, zlib.error):
        return True  # so that the reader says what is wrong with it
