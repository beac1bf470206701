"""Strategies: which answers are bought for an item, and what is made of them."""

from labelplan._strategies.casting import (
    cast_strategies,
    cast_strategy,
    check_strategy,
    corrections,
    on_each_source,
)
from labelplan._strategies.people import (
    STRATEGIES,
    Adjudicate,
    Average,
    Discard,
    Single,
    Tiebreak,
    Union,
    Vote,
    make_strategy,
    strategies_for,
)
from labelplan._strategies.protocol import (
    Request,
    Strategy,
    adjudicates,
    first_answers,
    is_pooled,
    key_on,
    most_labels,
    takes_pick,
)
from labelplan._strategies.selective import Selective
from labelplan._strategies.with_models import ModelAlone

__all__ = [
    "STRATEGIES",
    "Adjudicate",
    "Average",
    "Discard",
    "ModelAlone",
    "Request",
    "Selective",
    "Single",
    "Strategy",
    "Tiebreak",
    "Union",
    "Vote",
    "adjudicates",
    "cast_strategies",
    "cast_strategy",
    "check_strategy",
    "corrections",
    "first_answers",
    "is_pooled",
    "key_on",
    "make_strategy",
    "most_labels",
    "on_each_source",
    "strategies_for",
    "takes_pick",
]
