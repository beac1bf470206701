"""Limits on input, well above real use, so that a wrong file is refused quickly."""

from labelplan._core.errors import InputError

MAX_FILE_BYTES = 1_000_000_000
MAX_UNPACKED_BYTES = 1_000_000_000
MAX_FILES = 200_000
MAX_NESTING = 50
MAX_COLUMNS = 20_000
MAX_EMPTY_CELLS = 100_000_000  # that a table would have to be filled out with
MAX_COUNTED_VOTES = 10_000_000
MAX_CLASSES = 1_000  # in one task
MAX_ANNOTATORS = 50_000


def check_limit(found: int, limit: int, what: str, remedy: str) -> None:
    """Refuse a count past its limit. `what` has {} where the count goes."""
    if found > limit:
        before, _, after = what.rpartition("{}")
        raise InputError(f"{before}{found:,}{after}; the limit is {limit:,}. {remedy}")


def check_table(name: str, columns: int, empty_cells: int = 0) -> None:
    """Refuse a table that is too wide or too sparse, before it is built."""
    remedy = "Give a row for each label, with the columns item, annotator and label."
    check_limit(columns, MAX_COLUMNS, f"{name} has {{}} columns", remedy)
    check_limit(empty_cells, MAX_EMPTY_CELLS, f"{name} has at least {{}} empty cells", remedy)
