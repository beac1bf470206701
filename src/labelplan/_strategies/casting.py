"""From a strategy's name, with or without its sources, to the strategies that it stands for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations, product

import numpy as np

from labelplan._core.arrays import Floats, Ints
from labelplan._core.errors import InputError
from labelplan._core.price_list import PriceList
from labelplan._core.sources import ADJUDICATOR, ANNOTATORS, PEOPLE, Sources
from labelplan._kinds import UNSTATED, Kind, check_is_closed
from labelplan._state import State
from labelplan._strategies.people import Adjudicate, Single, make_strategy
from labelplan._strategies.protocol import (
    Request,
    Strategy,
    adjudicates,
    is_pooled,
    key_on,
    most_labels,
    name_on,
)
from labelplan._strategies.with_models import Correct, CrossCheck, ModelAlone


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

    def weights(self, state: State) -> Floats:
        return self.strategy.weights(self._as_seen(state))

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


CORRECT = "correct"


def cast_strategies(choice: str | Strategy, sources: Sources) -> list[Strategy]:
    """`vote-3@crowd` is one strategy, and `vote-3` is that on each source that can run it."""
    if not isinstance(choice, Strategy):
        return _named(str(choice), sources)
    if "@" in choice.name or not is_pooled(choice):
        return [choice]
    return _runnable(list(on_each_source(choice, sources)), choice.name, [])


def cast_strategy(choice: str | Strategy, sources: Sources) -> Strategy:
    """The one strategy that `choice` stands for. A bare name means people before a model."""
    found = cast_strategies(choice, sources)
    if len(found) > 1:
        found = [own for own in found if not own.most_per_item.keys() & sources.models] or found
    if len(found) > 1:
        raise InputError(
            f'The strategy "{getattr(choice, "name", choice)}" does not say who labels. '
            f"Choose from {', '.join(own.name for own in found)}."
        )
    return found[0]


def on_each_source(strategy: Strategy, sources: Sources) -> Iterator[Strategy]:
    """The strategy on each source of people that can run it, and its forms with a model."""
    teams: list[tuple[int, ...]] = [(source,) for source in sources.people]
    if adjudicates(strategy):
        teams = [*permutations(sources.people, 2), *product(sources.people, [ADJUDICATOR])]
    for team in teams:
        first, depth = sources.members[team[0]], most_labels(strategy)
        if first.is_the_rest and not sources.splits_people:
            yield strategy
        elif (first.most_per_item or depth) >= depth:
            yield OnSources(strategy, sources, team)
    for model in sources.models:
        if strategy.name == Single.name:
            yield ModelAlone(sources, model)
        elif strategy.name == Adjudicate.name:
            yield from (CrossCheck(sources, model, *team) for team in teams)


def corrections(sources: Sources) -> list[Strategy]:
    return [Correct(sources, *pair) for pair in product(sources.models, sources.people)]


def check_strategy(choice: str | Strategy, kind: Kind) -> None:
    """As far as it can be checked before its sources have been seen."""
    name = choice.name if isinstance(choice, Strategy) else str(choice).partition("@")[0]
    found: Strategy | type[Strategy] = Correct
    if isinstance(choice, Strategy) or name.strip().lower() != CORRECT:
        found = choice if isinstance(choice, Strategy) else make_strategy(name)
    may_be_recognised = kind == UNSTATED and found.only_for.is_open  # by the readers
    if not isinstance(kind, found.only_for) and not may_be_recognised:
        raise InputError(
            f'The strategy "{name}" {found.why_only}. Add --kind {found.only_for.name}, or use '
            "vote-K."
        )
    if found.uses_features:
        check_is_closed(kind, f'The strategy "{name}"')


def _named(choice: str, sources: Sources) -> list[Strategy]:
    name, at, _ = choice.partition("@")
    is_correct = name.strip().lower() == CORRECT
    if not sources.named and (at or is_correct):
        raise InputError(
            f'The strategy "{choice}" needs sources. Price each with --source NAME=PRICE, '
            "or a model with --llm NAME=PRICE."
        )
    found = corrections(sources) if is_correct else [*on_each_source(make_strategy(name), sources)]
    wanted = choice.strip().casefold()
    named = [s for s in found if not at or wanted in (s.name.casefold(), f"{s.name}@{PEOPLE}")]
    return _runnable(named, choice, found)


def _runnable(found: list[Strategy], name: str, others: list[Strategy]) -> list[Strategy]:
    if not found:
        raise InputError(
            f'These sources cannot run the strategy "{name}". A model or a single person gives '
            f"one answer an item, and {CORRECT} needs both."
            + (f" Choose from {', '.join(own.name for own in others)}." if others else "")
        )
    return found
