"""Driving a strategy against hidden answers, and the ledger of what it bought."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from labelplan._core.arrays import NO_LABEL, Bools, Floats, Ints
from labelplan._core.errors import InputError
from labelplan._core.price_list import PriceList
from labelplan._kinds import UNSTATED, Kind
from labelplan._state import Answers, ClassShares, ItemModel, State
from labelplan._strategies import Request, Strategy
from labelplan._strategies.picks import Pick, Random, choose_round, round_size

ROUNDING = 1e-9  # so that a budget of exactly n prices buys n labels


@dataclass(frozen=True, eq=False)
class Ledger:
    """Everything that a strategy would buy, step by step. A budget pays for the first steps.

    So a larger budget always extends a smaller one. A step is a new or a selected item, with all
    that follows from its answers. A label or weight that changes unbought is a free step.
    """

    item: Ints
    label: Ints  # the item's training label after the step, or NO_LABEL
    new: Bools  # whether the step buys the item
    answers: Ints  # [step, source] bought
    most_answers: Ints  # [step, source] that it might have taken, as far as was known beforehand
    planned: int  # the steps before those that only spend what is left once items run out
    picked: Ints  # the items that a pick chose
    weight: Floats | None = None  # of the label, in training
    sizes: Floats | float = 1.0  # [step, source] an answer's cost, as a multiple of the usual

    def items_after(self, steps: Ints) -> Ints:
        """How many items have been bought after this many steps."""
        items: Ints = np.concatenate([[0], self.new.cumsum()])[steps]
        return items

    def steps_for(self, items: Ints) -> Ints:
        """How many steps are taken before the strategy asks for more than this many items."""
        return np.searchsorted(self.new[: self.planned].cumsum(), items, side="right")

    def steps_within(self, prices: PriceList, budgets: Floats) -> Ints:
        """How many steps each budget pays for. A step starts only if its worst case would fit."""
        costs = prices.cost(self.new, self.answers * self.sizes)
        spent = costs.cumsum() - costs
        needed = np.maximum.accumulate(
            spent + prices.cost(self.new, self.most_answers * self.sizes)
        )
        return np.searchsorted(needed, budgets * (1 + ROUNDING), side="right")

    def final_labels(self, n_items: int) -> Ints:
        """Each item's training label after the last step."""
        labels = np.full(n_items, NO_LABEL)
        labels[self.item] = self.label  # the last of an item's steps wins
        return labels

    def answers_by_item(self, n_items: int, at_most: bool = False) -> Ints:
        """All that is bought, or that might have been, as [item, source]."""
        bought = np.zeros((n_items, self.answers.shape[1]), int)
        np.add.at(bought, self.item, self.most_answers if at_most else self.answers)
        return bought


FIRST_ROUND = 40  # items; a model of fewer has no useful doubts
LEFTOVER_ROUNDS = 5
_NO_ANSWERS = Answers()
_NO_ITEMS = np.empty(0, np.int64)


class Supply(NamedTuple):
    """What one source would answer, as [item, turn]."""

    labels: Ints
    annotators: Ints
    tie_breaks: Floats
    confidence: Floats

    @classmethod
    def unstated(cls, labels: Ints, annotators: Ints, tie_breaks: Floats) -> "Supply":
        return cls(labels, annotators, tie_breaks, np.broadcast_to(np.nan, labels.shape))


@dataclass(frozen=True, eq=False)
class HiddenAnswers:
    """The answers that money could buy, for items in a random order."""

    classes: Sequence[str]  # as `Kind.numbered` gives them
    supplies: Sequence[Supply]  # for each source
    model: ItemModel = field(default_factory=ClassShares)
    groups: Ints | None = None  # near-copies share a number
    models: tuple[int, ...] = ()  # the sources that are not people
    kind: Kind = UNSTATED
    sizes: Floats | None = None  # [item], as `Settings.sizes` gives them

    def __len__(self) -> int:
        return len(self.supplies[0].labels)

    def among(self, items: Ints, model: ItemModel) -> Self:
        supplies = [Supply._make(column[items] for column in supply) for supply in self.supplies]
        groups, sizes = self.groups_of(items), None if self.sizes is None else self.sizes[items]
        return replace(self, supplies=supplies, model=model, groups=groups, sizes=sizes)

    def sizes_of(self, items: Ints) -> Floats | float:
        """As [item, source]. A model is priced by the item, however people are."""
        if self.sizes is None:
            return 1.0
        is_model = np.isin(np.arange(len(self.supplies)), self.models)
        return np.where(is_model, 1.0, self.sizes[items, None])

    def groups_of(self, items: Ints) -> Ints:
        return items if self.groups is None else self.groups[items]


def people_and_adjudicator(people: Supply, verdicts: Ints) -> list[Supply]:
    column = verdicts[:, None]
    return [people, Supply.unstated(column, np.full(column.shape, NO_LABEL), 0.0 * column)]


def buy(
    strategy: Strategy,
    hidden: HiddenAnswers,
    dial: PriceList | float,
    pick: Pick | None = None,
    rng: np.random.Generator | None = None,
    *,
    in_rounds: bool = True,
    known: Answers = _NO_ANSWERS,
    money: float = math.inf,
) -> Ledger:
    """All that the strategy would buy, with its dial at one setting or as it chooses at prices.

    With prices it also goes on checking once the items have run out, and stops after the round
    that passes `money`. Items with `known` answers are like a pilot's: paid for, and not on sale.
    """
    if not strategy.uses_features and (pick is None or isinstance(pick, Random)):
        hidden = replace(hidden, model=ClassShares())  # as in `next` and `merge`
    buyer, setting = _Buyer(strategy, hidden, known), 0.0
    if in_rounds and pick is not None and not isinstance(pick, Random):
        rounds = _picked_rounds(buyer, pick, rng or np.random.default_rng(0))
    else:
        on_sale = np.delete(np.arange(len(hidden)), known.item)
        ends = round_sizes(len(on_sale)) if in_rounds and strategy.dial else [len(on_sale)]
        rounds = iter(np.split(on_sale, ends[:-1]))
    for items in rounds:
        buyer.run(items)
        if buyer.has_passed(money, dial):
            return buyer.ledger(buyer.n_steps)
        if strategy.dial:
            setting = (
                strategy.choose_setting(buyer.state, dial) if isinstance(dial, PriceList) else dial
            )
            buyer.check(setting)
    planned = buyer.n_steps
    if strategy.dial and isinstance(dial, PriceList):
        for higher in np.linspace(setting, strategy.dial[-1], LEFTOVER_ROUNDS + 1)[1:]:
            if not buyer.has_passed(money, dial):
                buyer.check(higher)
    return buyer.ledger(planned)


def _picked_rounds(buyer: "_Buyer", pick: Pick, rng: np.random.Generator) -> Iterator[Ints]:
    """Each round's items, chosen once the round before has been answered."""
    hidden, left = buyer.hidden, np.arange(len(buyer.hidden))
    while len(left):
        count = round_size(len(hidden) - len(left), len(left))
        items, at_random = choose_round(pick, buyer.state, left, count, hidden.groups_of, rng)
        buyer.picked = np.append(buyer.picked, items[~at_random])
        left = np.setdiff1d(left, items)
        yield rng.permutation(items)  # so that a budget which ends within it gets a fair part


def round_sizes(n_items: int) -> list[int]:
    """How many items have been bought at the end of each round: twice as many every two."""
    sizes = [round(n_items / 2 ** (back / 2)) for back in range(40, 0, -1)]
    return [size for size in sizes if size >= FIRST_ROUND] + [n_items]


class _Buyer:
    """Answers a strategy's requests, and writes them down as the steps of a ledger."""

    def __init__(self, strategy: Strategy, hidden: HiddenAnswers, known: Answers) -> None:
        self.strategy, self.hidden = strategy, hidden
        n_items, n_sources = len(hidden), len(hidden.supplies)
        setting = min(strategy.dial, default=0.0)
        self.state = State(
            n_items,
            hidden.classes,
            known,
            hidden.model,
            setting,
            models=hidden.models,
            kind=hidden.kind,
        )
        self.most = np.array([strategy.most_per_item.get(s, 0) for s in range(n_sources)])
        self.bought = np.zeros((n_items, n_sources), np.int64)
        self.labels = np.full(n_items, NO_LABEL)
        self.weights: Floats = np.ones(n_items)
        self.steps: list[tuple[Any, ...]] = []
        self.n_steps = 0
        self.picked = _NO_ITEMS

    def has_passed(self, money: float, prices: PriceList | float) -> bool:
        if money == math.inf or not isinstance(prices, PriceList):
            return False
        bought = self.bought * self.hidden.sizes_of(np.arange(len(self.bought)))
        spent = prices.cost(float(self.bought.any(axis=1).sum()), bought.sum(axis=0))
        return bool(spent > money * (1 + ROUNDING))

    def check(self, setting: float) -> None:
        self.state = self.state.at_setting(setting)
        self.run(_NO_ITEMS)
        self.state = self.state.at_setting(self.strategy.dial[0])

    def run(self, new_items: Ints) -> None:
        """Buy the new items, and then whatever the strategy selects, until it asks for nothing."""
        requests, is_new = self._ask(new_items), len(new_items) > 0
        while requests or is_new:
            items = new_items if is_new else _first_mentions(requests)
            requests = self._take_steps(items, requests, is_new)
            is_new = False

    def ledger(self, planned: int) -> Ledger:
        columns = (
            self.steps[0]
            if len(self.steps) == 1
            else map(np.concatenate, zip(*self.steps, strict=True))
        )
        item, label, weight, new, answers, most_answers = columns
        sizes = self.hidden.sizes_of(item)
        return Ledger(item, label, new, answers, most_answers, planned, self.picked, weight, sizes)

    def _ask(self, new_items: Ints) -> list[Request]:
        return [own for own in self.strategy.request(self.state, new_items) if len(own.items)]

    def _take_steps(self, items: Ints, requests: list[Request], is_new: bool) -> list[Request]:
        """A step for each item, with its follow-ups. Returns the requests that start new steps."""
        before, final = self.bought[items], all(request.final for request in requests)
        in_step = np.zeros(len(self.labels), bool)
        in_step[items] = True
        waiting: list[Request] = []
        while requests:
            self._answer(requests, in_step)
            waiting = self._ask(_NO_ITEMS)
            requests = [r for r in waiting if not r.selected and in_step[r.items].all()]
        answers, labels = self.bought[items] - before, np.asarray(self.strategy.resolve(self.state))
        most_answers = answers if final else self.most - before
        weights, new = np.asarray(self.strategy.weights(self.state)), np.full(len(items), is_new)
        self._record(items, labels[items], weights[items], new, answers, most_answers)
        differs = (labels != self.labels) | (weights != self.weights)
        if len(changed := np.flatnonzero(differs & ~in_step & self.bought.any(axis=1))):
            free = np.zeros((len(changed), len(self.most)), np.int64)
            self._record(changed, labels[changed], weights[changed], changed < 0, free, free)
        self.labels, self.weights = labels, weights
        return waiting

    def _record(self, *columns: Any) -> None:
        self.steps.append(columns)
        self.n_steps += len(columns[0])

    def _answer(self, requests: list[Request], allowed: Bools) -> None:
        answers = self.state.answers
        for request in requests:
            item, source = np.asarray(request.items), request.source
            turn = self.bought[item, source] + _earlier_mentions(item)
            if turn.max() >= self.most[source] or not allowed[item].all():
                raise InputError(
                    f"The strategy {self.strategy.name} asked for more answers than its "
                    "most_per_item allows, or about an item that was not on offer."
                )
            self.bought[:, source] += np.bincount(item, minlength=len(self.bought))
            supply = self.hidden.supplies[source]
            more = Answers(
                item=item,
                source=np.full(len(item), source),
                annotator=supply.annotators[item, turn],
                label=supply.labels[item, turn],
                selected=np.full(len(item), request.selected),
                tie_break=supply.tie_breaks[item, turn],
                confidence=supply.confidence[item, turn],
            )
            answers = answers.followed_by(more)
        self.state = replace(self.state, answers=answers)


def _first_mentions(requests: Sequence[Request]) -> Ints:
    items = np.concatenate([request.items for request in requests])
    first: Ints = items[_earlier_mentions(items) == 0]
    return first


def _earlier_mentions(items: Ints) -> Ints:
    """For each entry, how many before it name the same item."""
    order = np.argsort(items, kind="stable")
    ordered, earlier = items[order], np.empty(len(items), np.int64)
    earlier[order] = np.arange(len(items)) - np.searchsorted(ordered, ordered)
    return earlier
