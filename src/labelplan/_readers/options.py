"""What the user can tell the readers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """Columns and names that settle a guess. Each matches the flag of the same name."""

    item: str | None = None
    annotator: str | None = None
    label: str | None = None  # also the question in a tool's export
    text: str | None = None
    gold: str | None = None
    task: str | None = None
    annotators: tuple[str, ...] | None = None  # a column each
    adjudicator: str | None = None  # the annotator whose answers are gold
    votes: str | None = None  # a column with a list of votes in each cell
    counts: tuple[str, ...] | None = None  # a column of vote counts for each class
    transpose: bool = False  # annotators are rows, and items columns
    missing: tuple[str, ...] | None = None  # codes for no answer
    format: str | None = None
    encoding: str | None = None
