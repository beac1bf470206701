"""What a plan finds about sources and about labels as the goal. Field names are JSON keys."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SourceComparison:
    """The recommendation beside people alone and a model alone, which are keys of `strategies`."""

    people_alone: str | None
    people_alone_cost: float | None  # of the recommendation's score; None if they cannot reach it
    model_alone: str | None
    model_score: float | None  # of that model's own answers on the pilot, with nothing trained
    model_beats_learner: bool
    free_labels: dict[str, int]  # that each model has given the pool already
    skipped: tuple[str, ...]  # the sources on offer that the recommendation does not use
    compared: int  # strategies, of which the best few are shown
    model_baseline: float | None = None  # the best constant answer's, beside `model_score`


@dataclass(frozen=True)
class Audit:
    """Random delivered labels to check, to confirm a target. Its cost is beyond the budget."""

    items: int
    most_errors: int  # with which the target is confirmed, at 95% confidence
    margin: float  # of the accuracy that it measures, either way, at 90%
    chance: float  # of confirming the target, by the forecast
    cost: float
