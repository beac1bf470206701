"""What the user can tell the readers, and the limits on what they take."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from labelplan._core.errors import InputError
from labelplan._kinds import UNSTATED, Kind, MultiLabel, Spans

Keywords: TypeAlias = Mapping[str, Any]  # fields of ReadOptions, with their values
SEVERAL_COLUMNS = ("item", "text", "annotators", "counts")
MAX_FILE_BYTES = 1_000_000_000
MAX_UNPACKED_BYTES = 1_000_000_000
MAX_FILES = 200_000
MAX_NESTING = 50
MAX_COLUMNS = 20_000
MAX_EMPTY_CELLS = 100_000_000  # that a table would have to be filled out with
MAX_COUNTED_VOTES = 10_000_000
MAX_CLASSES = 1_000  # in one task
MAX_ANNOTATORS = 50_000


@dataclass(frozen=True)
class ReadOptions:
    """Columns and names that settle a guess. Each matches the flag of the same name."""

    item: Sequence[str] = ()  # the columns that make an id together
    annotator: str | None = None
    label: str | None = None  # also the question in a tool's export
    text: Sequence[str] = ()
    gold: str | None = None
    task: str | None = None
    group: str | None = None
    annotators: Sequence[str] = ()  # a column each
    adjudicator: str | None = None  # the annotator whose answers are gold
    votes: str | None = None  # a column with a list of votes in each cell
    counts: Sequence[str] = ()  # a column of vote counts for each class
    transpose: bool = False  # annotators are rows, and items columns
    missing: Sequence[str] | None = None  # codes for no answer
    format: str | None = None
    encoding: str | None = None
    kind: str | None = None  # its name
    order: Sequence[str] = ()  # of the ratings
    rename: Mapping[str, str] = field(default_factory=dict)
    exclude: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for role in SEVERAL_COLUMNS:
            names = getattr(self, role) or ()
            object.__setattr__(self, role, (names,) if isinstance(names, str) else tuple(names))

    @property
    def is_multi_label(self) -> bool:
        return self.kind == MultiLabel.name

    @property
    def is_spans(self) -> bool:
        return self.kind == Spans.name

    @property
    def has_lists(self) -> bool:
        """Whether a cell is one answer with parts, which are told apart once files are joined."""
        return self.is_multi_label or self.is_spans

    @property
    def written_as(self) -> Kind:
        """Ratings, and any kind of the user's own, are read as classes."""
        return Spans() if self.is_spans else MultiLabel() if self.is_multi_label else UNSTATED


AS_MULTI_LABEL: Keywords = {"kind": MultiLabel.name}


class UnclearError(InputError):
    """The input cannot be read without being told more.

    `read` tries each of `untried`, likeliest first, and suggests those that work. The message
    gives only the cause, and `advice` follows it if none does.
    """

    def __init__(self, cause: str, untried: Iterable[Keywords], advice: str = "") -> None:
        super().__init__(f"{cause} {advice}".strip())
        self.cause = cause
        self.untried = list(untried)


class HoldsSpansError(InputError):
    """Spans were met where classes were expected. With no kind given, they are read as spans."""

    def __init__(self, source: str) -> None:
        super().__init__(
            f"{source} holds span annotation. Give --kind spans, or name a question about whole "
            "items with --label."
        )


def as_flags(keywords: Keywords) -> str:
    """The options as they are typed on the command line."""
    flags = []
    renames = (("rename", f"{old}={new}") for old, new in keywords.get("rename", {}).items())
    for name, value in (*(one for one in keywords.items() if one[0] != "rename"), *renames):
        text = ",".join(value) if isinstance(value, list | tuple) else str(value)
        joint = "=" if text.startswith("-") else " "  # or the value would be taken for a flag
        flags.append(f"--{name}" if value is True else f'--{name}{joint}"{text}"')
    return " ".join(flags)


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
