"""What has been paid for so far: all that a strategy or a pick may look at."""

from labelplan._state.real import counted_part, has_features, real_state, real_states
from labelplan._state.state import Answers, ClassShares, ItemModel, State
from labelplan._state.weighing import Weighing, records_of, said_by_people, weigh

__all__ = [
    "Answers",
    "ClassShares",
    "ItemModel",
    "State",
    "Weighing",
    "counted_part",
    "has_features",
    "real_state",
    "real_states",
    "records_of",
    "said_by_people",
    "weigh",
]
