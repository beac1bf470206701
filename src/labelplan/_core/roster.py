"""Which source each annotator belongs to. It holds no price, so no price reaches a measurement."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from labelplan._core.arrays import Ints
from labelplan._core.errors import InputError
from labelplan._core.model_names import MODEL_PREFIX, model_annotator
from labelplan._core.sources import ADJUDICATOR, ANNOTATORS, PEOPLE

MOST_SOURCES = 12
MOST_NAMED = 10  # annotators, in a message


@dataclass(frozen=True)
class Member:
    """A source's name and annotators."""

    name: str
    annotators: tuple[str, ...] = ()
    is_model: bool = False
    for_sale: bool = True
    is_the_rest: bool = False  # everyone whom no source names

    @property
    def most_per_item(self) -> int | None:
        """One annotator has one answer. More of a crowd can be hired."""
        return 1 if len(self.annotators) == 1 and not self.is_the_rest else None

    def covers(self, annotator: str) -> bool:
        return covers(self.name, annotator)


@dataclass(frozen=True)
class Roster:
    """Sources are numbered as in a price list: all people pooled, the adjudicator, and the named.

    Once any people are named, all belong to a named source, and the pooled one is not for sale.
    """

    named: tuple[Member, ...] = ()
    has_adjudicator: bool = True  # whether one is offered unasked

    @property
    def names_people(self) -> bool:
        return not all(own.is_model for own in self.named)

    @property
    def members(self) -> tuple[Member, ...]:
        pooled = Member(PEOPLE, for_sale=not self.names_people, is_the_rest=True)
        return pooled, Member("adjudicator", for_sale=self.has_adjudicator), *self.named

    @property
    def models(self) -> tuple[int, ...]:
        return tuple(source for source, own in enumerate(self.members) if own.is_model)

    @property
    def people(self) -> tuple[int, ...]:
        """The sources of people who can be asked for a label."""
        return tuple(
            source
            for source, own in enumerate(self.members)
            if own.for_sale and not own.is_model and source != ADJUDICATOR
        )

    def sources_of(self, annotators: Sequence[str] | pd.Series) -> Ints:
        members = enumerate(self.members)
        known = {name: source for source, own in members for name in own.annotators}
        return np.array([known.get(name, ANNOTATORS) for name in annotators], np.int64)


def covers(name: str, annotator: str) -> bool:
    """Whether a source's name is the annotator's, a glob that fits it, or its group."""
    name, annotator = name.casefold(), annotator.casefold()
    return annotator == name or annotator.startswith(f"{name}:") or fnmatchcase(annotator, name)


def make_roster(
    people: Collection[str],
    models: Collection[str],
    source_names: Iterable[str],
    model_names: Iterable[str],
    *,
    sells_the_rest: bool,
    has_adjudicator: bool,
) -> Roster:
    """Share the annotators among the sources named. The rest of the `people` are one more."""
    named = [_people(name, people, models) for name in source_names]
    named += [_model(name, people, models) for name in model_names]
    if not named:
        return Roster()
    if len(named) > MOST_SOURCES:
        raise InputError(
            f"{len(named)} sources are named, and at most {MOST_SOURCES} can be compared. "
            "Join those of one price with a glob, as in --source 'crowd*=0.04'."
        )
    owners = _owners(named)
    rest = tuple(sorted(set(people) - owners.keys()))
    if rest and len(rest) < len(people):
        taken = {own.name.casefold() for own in named}
        name = f"other {PEOPLE}" if PEOPLE in taken else PEOPLE
        named.append(Member(name, rest, for_sale=sells_the_rest, is_the_rest=True))
    return Roster(tuple(named), has_adjudicator)


def roster_by_group(people: Collection[str], models: Collection[str]) -> Roster:
    """The sources that the names alone show: each group, as in `crowd:w1`, and each model."""
    groups: dict[str, list[str]] = {}
    for name in sorted(people):
        groups.setdefault(name.partition(":")[0] if ":" in name else PEOPLE, []).append(name)
    if not 1 < len(groups) <= MOST_SOURCES:
        groups = {}
    named = [Member(name, tuple(own)) for name, own in groups.items()]
    return Roster((*named, *(Member(name, (name,), is_model=True) for name in sorted(models))))


def _people(name: str, people: Collection[str], models: Collection[str]) -> Member:
    if own := sorted(annotator for annotator in people if covers(name, annotator)):
        return Member(name, tuple(own))
    if models_named(name, models):
        raise InputError(f'--source "{name}" is a model. Price it with --llm {name}=PRICE.')
    groups = {who.partition(":")[0] for who in people}
    raise InputError(
        f'--source "{name}" matches nobody in the pilot, whose people are {_some(groups)}. '
        "Name one of those, or have the new source label 100 of the pilot's items first. "
        "Gold is priced with --adjudication-price."
    )


def _model(name: str, people: Collection[str], models: Collection[str]) -> Member:
    own = models_named(name, models)
    if len(own) > 1:
        raise InputError(
            f'--llm "{name}" matches {_some(own)}, but a model has one answer an item. '
            "Give each its own --llm."
        )
    if not own:
        has = f"Its models are {_some(models)}" if models else f"It has {_some(people)}"
        raise InputError(
            f'--llm "{name}" matches no labels in the pilot. {has}. Name one of those, or have '
            "the model label the pilot's items with `labelplan autolabel` and list its file too."
        )
    return Member(name, tuple(own), is_model=True)


def models_named(name: str, models: Collection[str]) -> list[str]:
    exact = [own for own in models if own.casefold() == model_annotator(name).casefold()]
    short = {own: own.removeprefix(MODEL_PREFIX) for own in models}
    return exact or sorted(own for own in models if covers(name, own) or covers(name, short[own]))


def _owners(named: Sequence[Member]) -> Mapping[str, str]:
    owners: dict[str, str] = {}
    for member in named:
        for annotator in member.annotators:
            if annotator in owners:
                raise InputError(
                    f'"{annotator}" belongs to both "{owners[annotator]}" and "{member.name}". '
                    "Name the sources so that each annotator has one price."
                )
            owners[annotator] = member.name
    return owners


def _some(names: Iterable[str]) -> str:
    names = sorted(names)
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(f'"{name}"' for name in names[:MOST_NAMED]) + more
