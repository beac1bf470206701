"""What a strategy, a pick, a metric, a learner or a kind of your own is written against.

Pass such an object wherever a name is taken. docs/extending.md has an example of each.
"""

from labelplan._core.arrays import NO_LABEL
from labelplan._core.intervals import Estimate
from labelplan._core.price_list import LabelSource, PriceList
from labelplan._core.sources import ADJUDICATOR, ANNOTATORS
from labelplan._forecast.findings import BudgetLine, ForecastPoint, MeasuredPoint, StrategyPlan
from labelplan._kinds import Classes, Kind, MultiLabel, Ordinal, Spans
from labelplan._learners import Learner, Predictions, TrainingSchedule
from labelplan._metrics import Confusion, Metric, Predicted, Reference
from labelplan._replay.findings import CurvePoint, StrategyReplay
from labelplan._state import Answers, State
from labelplan._strategies import (
    Adjudicate,
    Average,
    Discard,
    Request,
    Selective,
    Single,
    Strategy,
    Tiebreak,
    Union,
    Vote,
)
from labelplan._strategies.picks import Pick

__all__ = [
    "ADJUDICATOR",
    "ANNOTATORS",
    "NO_LABEL",
    "Adjudicate",
    "Answers",
    "Average",
    "BudgetLine",
    "Classes",
    "Confusion",
    "CurvePoint",
    "Discard",
    "Estimate",
    "ForecastPoint",
    "Kind",
    "LabelSource",
    "Learner",
    "MeasuredPoint",
    "Metric",
    "MultiLabel",
    "Ordinal",
    "Pick",
    "Predicted",
    "Predictions",
    "PriceList",
    "Reference",
    "Request",
    "Selective",
    "Single",
    "Spans",
    "State",
    "Strategy",
    "StrategyPlan",
    "StrategyReplay",
    "Tiebreak",
    "TrainingSchedule",
    "Union",
    "Vote",
]
