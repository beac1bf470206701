"""From a strategy's name, with or without its sources, to the strategies that it stands for."""

from collections.abc import Iterator
from itertools import permutations, product

from labelplan._core.errors import InputError
from labelplan._core.sources import ADJUDICATOR, PEOPLE, Sources
from labelplan._kinds import Kind, Ordinal
from labelplan._strategies.on_sources import OnSources
from labelplan._strategies.protocol import Strategy, adjudicates, is_pooled, most_labels
from labelplan._strategies.registry import make_strategy
from labelplan._strategies.study import Adjudicate, Single
from labelplan._strategies.with_models import Correct, CrossCheck, ModelAlone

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
    if not isinstance(choice, Strategy):
        if (name := str(choice).partition("@")[0]).strip().lower() == CORRECT:
            return
        choice = make_strategy(name)
    if choice.takes_means and not isinstance(kind, Ordinal):
        raise InputError(
            f'The strategy "{choice.name}" takes the mean of ratings. Add --kind ordinal, or use '
            "vote-K."
        )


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
