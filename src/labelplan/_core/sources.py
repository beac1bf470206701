"""Who can be asked for a label. No price is here, so that none reaches a measurement."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from labelplan._core.arrays import Ints
from labelplan._core.errors import InputError
from labelplan._core.names import MODEL_PREFIX, model_annotator, quoted_names

ANNOTATORS = 0  # all the people together
ADJUDICATOR = 1  # whose answer, a verdict, is as good as gold
PEOPLE = "people"
MOST_SOURCES = 12


@dataclass(frozen=True)
class Source:
    """Annotators who are bought at one price: people, a model, or the adjudicator."""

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
class Sources:
    """Every source, numbered as in a price list and in a strategy's requests.

    ANNOTATORS and ADJUDICATOR come first, and the plain case has no others. If one source covers
    all the people, it is ANNOTATORS under another name. If several do, they follow, and
    ANNOTATORS is not for sale: the learner's curve is still measured on it.

    With `--source crowd=1 --source expert=6 --llm m=0`, the `members` are people, adjudicator,
    crowd, expert and llm:m. Then `people` is (2, 3), and `models` is (4,).
    """

    annotators: Source = Source(PEOPLE, is_the_rest=True)
    further: tuple[Source, ...] = ()
    has_adjudicator: bool = True  # whether one is offered unasked

    @property
    def splits_people(self) -> bool:
        return not all(own.is_model for own in self.further)

    @property
    def members(self) -> tuple[Source, ...]:
        pooled = replace(self.annotators, for_sale=not self.splits_people)
        return pooled, Source("adjudicator", for_sale=self.has_adjudicator), *self.further

    @property
    def named(self) -> tuple[Source, ...]:
        """Those that a result lists by name."""
        return self.further if self.annotators.is_the_rest else (self.annotators, *self.further)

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

    def numbers_of(self, annotators: Sequence[str] | pd.Series) -> Ints:
        members = enumerate(self.members)
        known = {name: source for source, own in members for name in own.annotators}
        return np.array([known.get(name, ANNOTATORS) for name in annotators], np.int64)

    def who(self, source: int) -> str:
        return "an adjudicator" if source == ADJUDICATOR else self.members[source].name


def covers(name: str, annotator: str) -> bool:
    """Whether a source's name is the annotator's, a glob that fits it, or its group."""
    name, annotator = name.casefold(), annotator.casefold()
    return annotator == name or annotator.startswith(f"{name}:") or fnmatchcase(annotator, name)


def make_sources(
    people: Collection[str],
    models: Collection[str],
    source_names: Iterable[str],
    model_names: Iterable[str],
    *,
    sells_the_rest: bool,
    has_adjudicator: bool,
) -> Sources:
    """Share the annotators among the sources named. The rest of the `people` are one more."""
    named = [_people(name, people, models) for name in source_names]
    named += [_model(name, people, models) for name in model_names]
    if not named:
        return Sources()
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
        named.append(Source(name, rest, for_sale=sells_the_rest, is_the_rest=True))
    of_people = [own for own in named if not own.is_model]
    if len(of_people) > 1:
        return Sources(further=tuple(named), has_adjudicator=has_adjudicator)
    everyone = of_people[0] if of_people else Sources().annotators
    return Sources(everyone, tuple(own for own in named if own.is_model))


def sources_by_group(people: Collection[str], models: Collection[str]) -> Sources:
    """The sources that the names alone show: each group, as in `crowd:w1`, and each model."""
    groups: dict[str, list[str]] = {}
    for name in sorted(people):
        groups.setdefault(name.partition(":")[0] if ":" in name else PEOPLE, []).append(name)
    if not 1 < len(groups) <= MOST_SOURCES:
        groups = {}
    named = [Source(name, tuple(own)) for name, own in groups.items()]
    named += [Source(name, (name,), is_model=True) for name in sorted(models)]
    return Sources(further=tuple(named))


def _people(name: str, people: Collection[str], models: Collection[str]) -> Source:
    if own := sorted(annotator for annotator in people if covers(name, annotator)):
        return Source(name, tuple(own))
    if models_named(name, models):
        raise InputError(f'--source "{name}" is a model. Price it with --llm {name}=PRICE.')
    groups = quoted_names(sorted({who.partition(":")[0] for who in people}))
    raise InputError(
        f'--source "{name}" matches nobody in the pilot, whose people are {groups}. '
        "Name one of those, or have the new source label 100 of the pilot's items first. "
        "Gold is priced with --adjudication-price."
    )


def _model(name: str, people: Collection[str], models: Collection[str]) -> Source:
    own = models_named(name, models)
    if len(own) > 1:
        raise InputError(
            f'--llm "{name}" matches {quoted_names(own)}, but a model has one answer an item. '
            "Give each its own --llm."
        )
    if not own:
        has = f"{'Its models are' if models else 'It has'} {quoted_names(sorted(models or people))}"
        raise InputError(
            f'--llm "{name}" matches no labels in the pilot. {has}. Name one of those, or have '
            "the model label the pilot's items with `labelplan autolabel` and list its file too."
        )
    return Source(name, tuple(own), is_model=True)


def models_named(name: str, models: Collection[str]) -> list[str]:
    exact = [own for own in models if own.casefold() == model_annotator(name).casefold()]
    short = {own: own.removeprefix(MODEL_PREFIX) for own in models}
    return exact or sorted(own for own in models if covers(name, own) or covers(name, short[own]))


def _owners(named: Sequence[Source]) -> Mapping[str, str]:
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
