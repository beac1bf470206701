"""What a strategy takes and gives for each item, in a trial or among modelled annotators."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from labelplan._annotators import ErrorModel, adjudicate, draw_classes
from labelplan._core.arrays import NO_LABEL, Floats, Ints
from labelplan._core.sources import ADJUDICATOR, ANNOTATORS
from labelplan._replay.buying import HiddenAnswers, Ledger, Supply, buy, people_and_adjudicator
from labelplan._replay.task_data import ClosedData
from labelplan._replay.trial import Trial
from labelplan._strategies import Strategy, most_labels


@dataclass(frozen=True, eq=False)
class PerItemRates:
    answers: Floats  # [source] bought
    selected: float  # how often the item is chosen for checking
    kept: float  # the chance that the item is trained on
    accuracy: float  # of the labels trained on
    replayed_accuracy: float  # less, where modelled answers could not know the item
    modelled_share: float


def settings_by_name(strategy: Strategy) -> dict[str, float]:
    """The settings at which a strategy is measured. Its own name goes to the lowest that checks."""
    own = strategy.dial[1:2] or (0.0,)
    return {
        strategy.key if setting in own else f"{strategy.key} at {setting:g}": setting
        for setting in strategy.dial or own
    }


def mean_rates(
    each: Sequence[PerItemRates], weights: Sequence[float] | None = None
) -> PerItemRates:
    shares = np.ones(len(each)) if weights is None else np.array(weights)
    columns = ([getattr(own, field.name) for own in each] for field in fields(PerItemRates))
    means = (shares @ own / shares.sum() for own in columns)
    return PerItemRates(*(mean if mean.ndim else mean.item() for mean in means))


def rates_against(truth: Ints, ledger: Ledger) -> PerItemRates:
    """The rates of a ledger that buys every item, whose true classes are known."""
    labels = ledger.final_labels(len(truth))
    accuracy = int(np.sum(labels == truth)) / max(int(np.sum(labels != NO_LABEL)), 1)
    return PerItemRates(
        answers=ledger.answers.sum(axis=0) / len(truth),
        selected=int(np.sum(~ledger.new & ledger.answers.any(axis=1))) / len(truth),
        kept=float(np.mean(labels != NO_LABEL)),
        accuracy=accuracy,
        replayed_accuracy=accuracy,
        modelled_share=0.0,
    )


def rates_in(trial: Trial, ledger: Ledger) -> PerItemRates:
    n_items, counted = len(trial.train), rates_against(trial.truth, ledger)
    labels = ledger.final_labels(n_items)
    if not isinstance(trial.data, ClosedData):
        return _scaled_up(trial, ledger, labels)
    kept = (labels != NO_LABEL) & trial.data.measures[trial.train]
    no_gold = trial.data.settled[trial.train] == NO_LABEL
    guessed = no_gold & (ledger.answers_by_item(n_items)[:, ADJUDICATOR] > 0)
    likeness = trial.data.likeness
    if likeness is not None:  # no verdict is taken to be nearer the truth than a vote of three
        guessed &= trial.data.n_labels[trial.train] < 3
    drawn = labels == trial.truth if likeness is None else likeness[labels, trial.truth]
    stated = trial.settings.adjudicator_accuracy
    right = drawn if stated is None else np.where(guessed, stated, drawn)
    replayed = trial.right(labels)
    # Without modelled answers the two agree, and the second is free of the draw's noise.
    modelled = trial.modelled_share(ledger)
    return replace(
        counted,
        answers=_answers_for_each(trial, ledger, np.arange(n_items)),
        accuracy=float((right if modelled else replayed)[kept].sum() / max(kept.sum(), 1)),
        replayed_accuracy=float(replayed[kept].sum() / max(kept.sum(), 1)),
        modelled_share=modelled,
    )


def _scaled_up(trial: Trial, ledger: Ledger, labels: Ints) -> PerItemRates:
    """For spans, from the items that have all the answers that the strategy could ask for."""
    lacks = trial.lacks(ledger.answers_by_item(len(labels), at_most=True))
    real = np.flatnonzero(~lacks | lacks.all())
    first = trial.hidden.supplies[ANNOTATORS].labels[:, 0]

    def f1(given: Ints, items: Ints) -> float:
        items = items[given[items] != NO_LABEL]
        right = trial.data.right(trial.train[items], given[items], trial.hidden.classes)
        return float(right.sum() / max(len(items), 1))

    level, lift = f1(first, np.arange(len(labels))), f1(labels, real) - f1(first, real)
    return PerItemRates(
        answers=_answers_for_each(trial, ledger, real),
        selected=0.0,
        kept=float(np.mean(labels[real] != NO_LABEL)),
        accuracy=level + lift,
        replayed_accuracy=level + lift * len(real) / len(labels),
        modelled_share=max(float(lacks.mean()), trial.modelled_share(ledger)),
    )


def _answers_for_each(trial: Trial, ledger: Ledger, items: Ints) -> Floats:
    """In answers of the usual size, as long items are more often disputed, and may cost more."""
    bought = ledger.answers_by_item(len(trial.train))[items]
    sizes = np.broadcast_to(trial.hidden.sizes_of(items), bought.shape)
    each: Floats = (bought * sizes).sum(axis=0) / sizes.sum(axis=0)
    return each


SIMULATED_ITEMS = 8000
ASSUMED_DISPUTES = 0.2  # how often two labels differ, where nothing shows it


def simulated_rates(
    strategies: Sequence[Strategy], models: Sequence[ErrorModel], adjudicator_accuracy: float
) -> dict[str, PerItemRates]:
    """The items are shared among the `models`, and have no features."""
    rng, size = np.random.default_rng(0), SIMULATED_ITEMS // len(models)
    blank = np.full((size, max(2, *map(most_labels, strategies))), NO_LABEL)
    truths, votes = [], []
    for model in models:
        truths.append(draw_classes(np.tile(model.class_shares, (size, 1)), rng))
        votes.append(model.complete(blank, truths[-1], rng))
    truth, cast = np.concatenate(truths), np.concatenate(votes)
    people = Supply.unstated(cast, cast * 0, rng.random(cast.shape))
    supplies = people_and_adjudicator(people, adjudicate(truth, cast, adjudicator_accuracy, rng))
    classes = tuple(map(str, range(max(len(model.class_shares) for model in models))))
    hidden = HiddenAnswers(classes, supplies)
    return {
        name: rates_against(truth, buy(strategy, hidden, setting, in_rounds=False))
        for strategy in strategies
        for name, setting in settings_by_name(strategy).items()
    }


def assumed_rates(strategy: Strategy) -> dict[str, PerItemRates]:
    """With two classes, and independent annotators who differ on ASSUMED_DISPUTES of the items."""
    right = (1 + np.sqrt(1 - 2 * ASSUMED_DISPUTES)) / 2
    confusion = np.array([[right, 1 - right], [1 - right, right]])
    return simulated_rates([strategy], [ErrorModel(np.full(2, 0.5), confusion, 0.0)], 1.0)
