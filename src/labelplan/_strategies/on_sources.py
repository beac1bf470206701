"""Any strategy for people, run on named sources."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from labelplan._core.arrays import Ints
from labelplan._core.price_list import PriceList
from labelplan._core.sources import ADJUDICATOR, ANNOTATORS, Sources
from labelplan._state import State
from labelplan._strategies.protocol import Request, Strategy, key_on, name_on


class OnSources(Strategy):
    """The first source plays the annotators, and the second, if there is one, the adjudicator."""

    def __init__(self, strategy: Strategy, sources: Sources, team: Sequence[int]) -> None:
        self.strategy = strategy
        self.parts = dict(zip((ANNOTATORS, ADJUDICATOR), team, strict=False))
        self.name, self.key = name_on(strategy.name, sources, team), key_on(strategy.key, team)
        self.action = f"have {sources.who(team[0])} {strategy.action}"
        if self.parts.get(ADJUDICATOR, ADJUDICATOR) != ADJUDICATOR:
            self.action += f" ({sources.who(team[1])} adjudicates)"
        self.most_per_item = {self.parts[s]: n for s, n in strategy.most_per_item.items() if n}
        self.dial, self.uses_features = strategy.dial, strategy.uses_features
        self.keeps_every_item = strategy.keeps_every_item

    @property
    def is_built_in(self) -> bool:
        return self.strategy.is_built_in

    def request(self, state: State, new_items: Ints) -> Sequence[Request]:
        requests = []
        for own in self.strategy.request(self._as_seen(state), new_items):
            source = self.parts[own.source]
            items = np.asarray(own.items, int)
            requests.append(replace(own, items=items[state.can_ask(source)[items]], source=source))
        return requests

    def resolve(self, state: State) -> Ints:
        return self.strategy.resolve(self._as_seen(state))

    def choose_setting(self, state: State, prices: PriceList) -> float:
        for part, source in self.parts.items():
            prices = prices.with_price(part, prices.sources[source].price)
        return self.strategy.choose_setting(self._as_seen(state), prices)

    def _as_seen(self, state: State) -> State:
        """A judge's only label on an item is a verdict, unless it has gold. Others are labels."""
        answers = state.answers.where(~np.isin(state.answers.source, state.models))
        judge = self.parts.get(ADJUDICATOR, ADJUDICATOR)
        judged = (state.count(judge) == 1) & (state.count() > 1) & (state.verdicts < 0)
        is_verdict = (answers.source == judge) & judged[answers.item]
        source = np.where(is_verdict | (answers.source == ADJUDICATOR), ADJUDICATOR, ANNOTATORS)
        exhausted = np.flatnonzero(~state.can_ask(self.parts[ANNOTATORS]))
        return replace(
            state, answers=answers._replace(source=source), exhausted={ANNOTATORS: exhausted}
        )
