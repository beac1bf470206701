"""What `status` finds. Field names are JSON keys, and scores are fractions."""

from dataclasses import dataclass

from labelplan._core.basis import Basis


@dataclass(frozen=True)
class Query:
    """An answer, or a whole file, that is left out until someone corrects it."""

    file: str  # from the project's folder
    row: int | None
    problem: str

    def __str__(self) -> str:
        return f"{self.file}{f', row {self.row}' if self.row else ''}: {self.problem}"


@dataclass(frozen=True)
class RoundSummary:
    round: int
    strategy: str
    returned: int
    outstanding: int
    cancelled: int
    spent: float
    forecast: float | None  # made when the round was dealt, with its 90% interval
    low: float | None
    high: float | None
    measured: float | None  # once the round was back


@dataclass(frozen=True)
class Workload:
    annotator: str
    returned: int
    outstanding: int
    spent: float
    committed: float
    hours: float | None  # labels times the median time for one, where there are timings
    hours_left: float | None


@dataclass(frozen=True, kw_only=True)
class StatusFindings:
    folder: str
    budget: float
    spent: float  # on the labels that are back
    committed: float  # to those that are out
    left: float
    outstanding: int  # labels not yet returned
    done: bool  # nothing more is worth buying
    advice: str
    next_step: str  # a command
    labelled_items: int
    test_items: int
    pool: int  # items that could still be dealt
    metric: str | None
    hours: float | None
    history: tuple[RoundSummary, ...]
    annotators: tuple[Workload, ...]
    queries: tuple[Query, ...]
    basis: Basis
