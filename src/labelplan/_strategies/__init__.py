"""Strategies: which answers are bought for an item, and what is made of them."""

from labelplan._strategies.casting import (
    CORRECT,
    cast_strategies,
    cast_strategy,
    is_cast,
    on_each_source,
)
from labelplan._strategies.on_sources import OnSources
from labelplan._strategies.protocol import (
    Request,
    Strategy,
    adjudicates,
    first_answers,
    most_labels,
)
from labelplan._strategies.registry import STRATEGIES, check_suits, make_strategy, strategies_for
from labelplan._strategies.selective import Selective
from labelplan._strategies.study import Adjudicate, Discard, Single
from labelplan._strategies.voting import Average, Tiebreak, Vote
from labelplan._strategies.with_models import Correct, ModelAlone

__all__ = [
    "CORRECT",
    "STRATEGIES",
    "Adjudicate",
    "Average",
    "Correct",
    "Discard",
    "ModelAlone",
    "OnSources",
    "Request",
    "Selective",
    "Single",
    "Strategy",
    "Tiebreak",
    "Vote",
    "adjudicates",
    "cast_strategies",
    "cast_strategy",
    "check_suits",
    "first_answers",
    "is_cast",
    "make_strategy",
    "most_labels",
    "on_each_source",
    "strategies_for",
]
