"""What has been paid for so far: all that a strategy or a pick may look at."""

from labelplan._state.models import ClassShares, ItemModel, SvmModel
from labelplan._state.real import counted_part, has_features, real_state, real_states, svm_of
from labelplan._state.state import Answers, State

__all__ = [
    "Answers",
    "ClassShares",
    "ItemModel",
    "State",
    "SvmModel",
    "counted_part",
    "has_features",
    "real_state",
    "real_states",
    "svm_of",
]
