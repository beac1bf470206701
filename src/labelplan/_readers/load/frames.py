"""Tables with typed columns: pandas, polars and Arrow, and Parquet files."""

import io
import json
from pathlib import PurePath
from typing import Any, Protocol

import pandas as pd

from labelplan._core.errors import InputError, check_installed
from labelplan._readers.cells import as_text, cells_of
from labelplan._readers.load.document import Document, numbered_apart
from labelplan._readers.options import MAX_EMPTY_CELLS, MAX_UNPACKED_BYTES, check_limit, check_table

_FRAME = PurePath("DataFrame")
_INDEX = "__index_level_0__"  # as pandas saves one without a name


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
        about, what = file.metadata, f"{path.name} unpacks to at least {{}}"
        size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        check_limit(size, MAX_UNPACKED_BYTES, f"{what} bytes", "Use a sample.")
        check_limit(
            about.num_rows * about.num_columns, MAX_EMPTY_CELLS, f"{what} cells", "Use a sample."
        )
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
