"""A strategy's rates among modelled annotators, where the pilot cannot show them."""

from collections.abc import Sequence

import numpy as np

from labelplan._annotators import ErrorModel, adjudicate, draw_classes
from labelplan._core.arrays import NO_LABEL
from labelplan._forecast.measure.rates import PerItemRates, rates_against, settings_by_name
from labelplan._replay.buying import HiddenAnswers, Supply, buy, people_and_adjudicator
from labelplan._strategies import Strategy, most_labels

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
    people = Supply(cast, cast * 0, rng.random(cast.shape))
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
