"""What a strategy would buy for the items that are labelled already."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._core.price_list import PriceList
from labelplan._state import ClassShares, State
from labelplan._strategies import Strategy

TASKS_ASKED = 20  # the largest, for the dial's setting


@dataclass(frozen=True, eq=False)
class Backlog:
    strategy: Strategy
    states: Sequence[State]  # for each task
    open_answers: Floats  # [source] owed whatever the dial says, such as verdicts on disputes
    selectable: int  # the items that the dial's highest setting would check
    selected: int  # those that were checked in earlier rounds
    _settings: dict[PriceList, float] = field(default_factory=dict)

    def setting(self, prices: PriceList) -> float:
        """What the strategy chooses for its dial, on average over the tasks."""
        if prices not in self._settings:
            largest = sorted(self.states, key=lambda state: -state.n_items)[:TASKS_ASKED]
            each = [self.strategy.choose_setting(s, prices) for s in largest or [State(0, ("",))]]
            self._settings[prices] = float(np.mean(each))
        return self._settings[prices]


def backlog_of(strategy: Strategy, states: Sequence[State], n_sources: int) -> Backlog:
    open_answers, selectable = np.zeros(n_sources), 0
    for state in states:
        # Only the counts matter here, so no model need be trained to put the items in order.
        fullest = replace(state, setting=max(strategy.dial, default=0.0), model=ClassShares())
        for request in strategy.request(fullest, np.empty(0, int)):
            if request.selected and strategy.dial:
                selectable += len(request.items)
            else:
                open_answers[request.source] += len(request.items)
    selected = sum(int(state.labels.selected.sum()) for state in states)
    return Backlog(strategy, states, open_answers, selectable, selected)
