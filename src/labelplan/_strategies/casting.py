"""From a strategy's name, with or without its sources, to the strategies that it stands for."""

from collections.abc import Iterator
from itertools import permutations, product

from labelplan._core.errors import InputError
from labelplan._core.roster import Roster
from labelplan._core.sources import ADJUDICATOR, PEOPLE
from labelplan._strategies.on_sources import OnSources
from labelplan._strategies.protocol import Strategy, adjudicates, most_labels
from labelplan._strategies.registry import make_strategy
from labelplan._strategies.study import Adjudicate, Single
from labelplan._strategies.with_models import Cast, Correct, CrossCheck, ModelAlone

CORRECT = "correct"


def cast_strategies(choice: str | Strategy, roster: Roster) -> list[Strategy]:
    """`vote-3@crowd` is one strategy, and `vote-3` is that on each source that can run it."""
    name, at, _ = ("", "", "") if isinstance(choice, Strategy) else str(choice).partition("@")
    is_correct = name.strip().lower() == CORRECT
    if not roster.named:
        if at or is_correct:
            raise InputError(
                f'The strategy "{choice}" needs sources. Price each with --source NAME=PRICE, '
                "or a model with --llm NAME=PRICE."
            )
        return [make_strategy(choice)]
    if isinstance(choice, Strategy) and is_cast(choice):
        return [choice]
    if is_correct:
        pairs = product(roster.models, roster.people)
        found: list[Strategy] = [Correct(Cast(roster, pair)) for pair in pairs]
    else:
        found = list(on_each_source(make_strategy(name or choice), roster))
    wanted = str(choice).strip().casefold()
    named = [s for s in found if not at or wanted in (s.name.casefold(), f"{s.name}@{PEOPLE}")]
    if not named:
        others = f" Choose from {', '.join(s.name for s in found)}." if found else ""
        raise InputError(
            f'These sources cannot run the strategy "{getattr(choice, "name", choice)}". '
            f"A model or a single person gives one answer an item, and {CORRECT} needs both."
            + others
        )
    return named


def cast_strategy(choice: str | Strategy, roster: Roster) -> Strategy:
    """The one strategy that `choice` stands for. A bare name means people before a model."""
    found = cast_strategies(choice, roster)
    if len(found) > 1:
        found = [own for own in found if not own.most_per_item.keys() & roster.models] or found
    if len(found) > 1:
        raise InputError(
            f'The strategy "{getattr(choice, "name", choice)}" does not say who labels. '
            f"Choose from {', '.join(own.name for own in found)}."
        )
    return found[0]


def is_cast(strategy: Strategy) -> bool:
    """Whether it asks named sources, and not just all people and the adjudicator."""
    return isinstance(strategy, OnSources | ModelAlone | CrossCheck | Correct)


def on_each_source(strategy: Strategy, roster: Roster) -> Iterator[Strategy]:
    teams: list[tuple[int, ...]] = [(source,) for source in roster.people]
    if adjudicates(strategy):
        teams = [*permutations(roster.people, 2), *product(roster.people, [ADJUDICATOR])]
    for team in teams:
        if not roster.names_people:
            yield strategy
        elif (roster.members[team[0]].most_per_item or most_labels(strategy)) >= most_labels(
            strategy
        ):
            yield OnSources(strategy, Cast(roster, team))
    for model in roster.models:
        if type(strategy) is Single:
            yield ModelAlone.of(roster, model)
        elif type(strategy) is Adjudicate:
            yield from (CrossCheck(Cast(roster, (model, *team))) for team in teams)
