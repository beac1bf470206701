"""A forecast under a user's prices: from a budget to what each strategy buys and scores."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from labelplan._core.arrays import Floats, Ints
from labelplan._core.errors import InputError
from labelplan._core.intervals import Z
from labelplan._core.price_list import PriceList
from labelplan._core.prices import money
from labelplan._core.sampling import RANDOM, checked_items
from labelplan._core.sources import ADJUDICATOR, ANNOTATORS
from labelplan._forecast.allocation import (
    Allocation,
    Backlog,
    Constraints,
    Demand,
    TrainingSet,
    allocate,
    backlog_of,
    demand_of,
    most_cost,
    training_set,
)
from labelplan._forecast.calibration import Calibration
from labelplan._forecast.evidence import Evidence
from labelplan._forecast.findings import BudgetLine
from labelplan._forecast.labels import LabelEvidence, measure_labels
from labelplan._forecast.measuring import measure
from labelplan._forecast.pick_worth import (
    PICK_PRIORS,
    PickEvidence,
    PickPriors,
    PickWorth,
    chance_of_learning,
)
from labelplan._forecast.placement import Placement
from labelplan._forecast.posterior import ScorePosterior, fit_posterior
from labelplan._forecast.priors import SOURCE_PRIORS, SourcePriors
from labelplan._forecast.ranking import FIRST_RUNG, Ranking, Stops, handicaps
from labelplan._forecast.rates import ASSUMED_DISPUTES
from labelplan._forecast.request import USUAL_GOAL, Goal, PlanRequest, Purchase
from labelplan._replay.experiment import Experiment
from labelplan._replay.rare_class import key_class
from labelplan._replay.settings import Workers
from labelplan._state import real_states
from labelplan._strategies import Adjudicate, Single, Strategy, is_pooled


@dataclass(frozen=True, eq=False)
class Forecast:
    """From a strategy and a budget to what is bought, and to draws of the goal's score.

    `scores` has one value for each posterior draw, and draw 0 is the central forecast. Draws are
    paired between strategies and budgets, so the draws of a gap are those of its two ends. The
    parts compose in this order, and each that is None does nothing:

        allocation = allocate(demand, constraints, money)
        training = the pilot and the new items, by the strategy's trials or else by `labels`
        learner = pick(calibration(posterior))(training)
        scores = goal.scores(the learner's, and those of the labels themselves)

    For example, `interval(forecast.scores(Single(), 500))` gives a score and its 90% range.
    """

    posterior: ScorePosterior
    strategies: Sequence[Strategy]
    constraints: Constraints
    backlogs: Mapping[str, Backlog] = field(default_factory=dict)  # by key; none by default
    test_items: int = 0  # set aside first, labelled twice and adjudicated
    spends_all: bool = False  # even where less would score more, as a replay does
    favours_simple: bool = True  # or else the highest score wins, by however little
    goal: Goal = USUAL_GOAL
    labels: LabelEvidence | None = None  # with several sources, or if the goal scores labels
    source_priors: SourcePriors = SOURCE_PRIORS
    calibration: Calibration | None = None  # with scores of the model itself
    pick: PickWorth | None = None  # if any item is picked, in the pilot or from the pool
    _demands: dict[str, Demand] = field(default_factory=dict, init=False)
    _stops: dict[str, Stops] = field(default_factory=dict, init=False)
    _allocations: dict[tuple[str, float], Allocation] = field(default_factory=dict, init=False)
    _known: dict[object, float] = field(default_factory=dict, init=False)  # central scores

    def at_prices(self, prices: PriceList) -> Self:
        other = replace(self, constraints=replace(self.constraints, prices=prices))
        return self._sharing(other, "_demands", "_known")

    @cached_property
    def central(self) -> Self:
        """The central forecast alone, which is quick enough to sweep."""
        other = replace(self, posterior=self.posterior.central)
        return self._sharing(other, "_demands", "_known", "_stops", "_allocations")

    def with_pick(
        self, evidence: PickEvidence, pick: str, priors: PickPriors = PICK_PRIORS
    ) -> Self:
        pilot = self.constraints.pilot_items(self.posterior.evidence)
        pool = np.broadcast_to(self.constraints.pool, pilot.shape)
        learns = chance_of_learning(self.posterior.evidence)
        return replace(self, pick=PickWorth(evidence, pick, pilot, pool, learns, priors))

    def _sharing(self, other: Self, *caches: str) -> Self:
        vars(other).update({name: getattr(self, name) for name in caches})
        return other

    @property
    def adjudicated_item_cost(self) -> float:
        prices, rates = self.constraints.prices, self.posterior.evidence.rates
        if Adjudicate.name in rates:
            return float(prices.cost(1, rates[Adjudicate.name].answers))
        return float(prices.cost(1, prices.counts({ANNOTATORS: 2, ADJUDICATOR: ASSUMED_DISPUTES})))

    @property
    def fixed_cost(self) -> float:
        return self.constraints.prices.setup_cost + self.test_items * self.adjudicated_item_cost

    def demand(self, strategy: Strategy) -> Demand:
        if strategy.key not in self._demands:
            n_sources = len(self.constraints.prices.sources)
            backlog = self.backlogs.get(strategy.key) or backlog_of(strategy, (), n_sources)
            self._demands[strategy.key] = demand_of(backlog, self.posterior.evidence.rates)
        return self._demands[strategy.key]

    def allocation(self, strategy: Strategy, budget: float) -> Allocation:
        """The best that the strategy can buy within the budget, which may be nothing."""
        return self._bought(strategy, self._worth_spending(strategy, budget))

    def held_back(self, strategy: Strategy, budget: float) -> float:
        """The part of the budget that is left because spending it would lower the score."""
        return max(budget - self.fixed_cost, 0) - self._worth_spending(strategy, budget)

    def training_set(self, strategy: Strategy, budget: float) -> TrainingSet:
        return self._training_set(strategy, self.allocation(strategy, budget))

    def scores(self, strategy: Strategy, budget: float) -> Floats:
        return self._scores(strategy, self.allocation(strategy, budget))

    def score(self, strategy: Strategy, budget: float) -> float:
        """The first of `scores`, the central one."""
        return self._central_score(strategy, self._worth_spending(strategy, budget))

    def _bought(self, strategy: Strategy, amount: float) -> Allocation:
        if (key := (strategy.key, amount)) not in self._allocations:
            self._allocations[key] = allocate(self.demand(strategy), self.constraints, amount)
        return self._allocations[key]

    def label_accuracy(self, strategy: Strategy, budget: float) -> float:
        """Of the new labels that would be trained on."""
        if self.labels is None:
            return self.posterior.evidence.rates[strategy.key].accuracy
        bought = self.allocation(strategy, budget)
        return float(self._placement.label_scores(strategy, bought, by_metric=False)[0])

    def curve(self, training: TrainingSet) -> Floats:
        """The model's score on any training set of random items."""
        if self.calibration:
            return self.calibration.scores(self.posterior, training)
        return self.posterior.scores(training)

    def _picked(self, training: TrainingSet) -> Floats:
        return self.pick.scores(self.curve, training) if self.pick else self.curve(training)

    @cached_property
    def _placement(self) -> Placement:
        assert self.labels
        # Even random items are scored beside the pilot's, some of which may have been picked.
        at_random = self.pick and replace(self.pick, pick=RANDOM)
        curve = partial(at_random.scores, self.curve) if at_random else self.curve
        evidence, n_draws = self.posterior.evidence, len(self.posterior.gains)
        return Placement(
            self.labels, evidence, self.constraints, self.source_priors, curve, n_draws
        )

    def _training_set(self, strategy: Strategy, allocation: Allocation) -> TrainingSet:
        if not is_pooled(strategy):
            return self._placement.training_set(strategy, allocation)
        evidence = self.posterior.evidence
        return training_set(evidence, self.demand(strategy), allocation, self.constraints)

    def _scores(self, strategy: Strategy, allocation: Allocation) -> Floats:
        if is_pooled(strategy):  # the learner was trained on its own labels
            learner = self._picked(self._training_set(strategy, allocation))
        else:
            learner = self._placement.learner_scores(strategy, allocation, self._picked)
        kept = self._placement.kept(strategy, allocation) if self.labels else 1.0
        purchase = Purchase(
            learner=learner,
            coverage=allocation.items * kept / max(self.constraints.pool_size, 1),
            labels=lambda: self._placement.label_scores(strategy, allocation, by_metric=True),
            guesses=lambda: self._placement.guess_scores(learner),
        )
        return self.goal.scores(purchase)

    def _worth_spending(self, strategy: Strategy, budget: float) -> float:
        amount = max(budget - self.fixed_cost, 0)
        return amount if self.spends_all else self._stops_of(strategy).best_within(amount)

    def _central_score(self, strategy: Strategy, amount: float) -> float:
        """Many amounts and prices buy the same thing, such as twice as much at twice the price."""
        bought = self._bought(strategy, amount)
        key = strategy.key, bought.items, bought.setting, bought.answers.tobytes()
        if key not in self._known:
            self._known[key] = float(self.central._scores(strategy, bought)[0])
        return self._known[key]

    def _stops_of(self, strategy: Strategy) -> Stops:
        if strategy.key not in self._stops:
            demand, prices = self.demand(strategy), self.constraints.prices
            # Rungs that fall on the same numbers of items at any prices share their scores.
            costs = filter(None, prices.cost(1, demand.per_item).tolist())
            self._stops[strategy.key] = Stops(
                partial(self._central_score, strategy),
                lowest=FIRST_RUNG * min(costs, default=1.0),
                highest=most_cost(demand, self.constraints),
            )
        return self._stops[strategy.key]

    @cached_property
    def handicaps(self) -> Floats:
        return handicaps(self.strategies) * self.favours_simple

    def rank(self, budget: float) -> Ranking:
        scores = [self.scores(strategy, budget) for strategy in self.strategies]
        return Ranking(self.strategies, np.array(scores), self.handicaps)

    def winner(self, budget: float) -> Strategy:
        """That of `rank`, from the central scores alone."""
        scores = [[self.score(strategy, budget)] for strategy in self.strategies]
        return Ranking(self.strategies, np.array(scores), self.handicaps).winner

    def cost(self, allocation: Allocation) -> float:
        return round(self.fixed_cost + allocation.cost(self.constraints.prices), 9)

    def budget_for(self, strategy: Strategy, items: float) -> float:
        """A budget that buys at least this many new items, from people too: a model may be free."""
        items = max(items, self.constraints.pool_size) if self.goal.covers_pool else items
        demands = self.demand(strategy), self.demand(Single())
        each = [own.per_item[-1] + self.constraints.overlap * own.first for own in demands]
        return self.fixed_cost + items * float(
            self.constraints.prices.cost(1, np.array(each)).max()
        )

    def budget_lines(self, allocation: Allocation, budget: float) -> tuple[BudgetLine, ...]:
        """Where the budget goes. The lines add up to it."""
        prices = self.constraints.prices
        is_verdict = np.arange(len(prices.sources)) == ADJUDICATOR
        answers = {
            "open disputes": allocation.open_answers,
            "labels": allocation.new_items * ~is_verdict,
            "re-checks": allocation.checks * ~is_verdict,
            "adjudications": (allocation.new_items + allocation.checks) * is_verdict,
            "overlap": allocation.overlap,
        }
        if allocation.answers[ADJUDICATOR + 1 :].any():  # named sources get a line each
            each = zip(prices.sources, np.diag(allocation.answers), strict=True)
            answers = {f"labels from {source.name}": own for source, own in each}
        collecting = float(prices.cost(allocation.collected, prices.counts({})))
        lines = [
            BudgetLine("set-up", None, prices.setup_cost),
            BudgetLine("test set", self.test_items, self.test_items * self.adjudicated_item_cost),
            BudgetLine("collecting items", allocation.collected, collecting),
            *(BudgetLine(k, round(n.sum()), float(prices.cost(0, n))) for k, n in answers.items()),
        ]
        lines.append(BudgetLine("unspent", None, budget - sum(line.cost for line in lines)))
        return tuple(line for line in lines if line.cost > 1e-9 * budget)


def forecast_of(
    experiment: Experiment, prices: PriceList, request: PlanRequest, workers: Workers
) -> Forecast:
    """The learner's curve is measured once, on all people pooled, and with random items."""
    if experiment.settings.strategies is None:
        experiment = replace(
            experiment, strategies=[*filter(request.goal.suits, experiment.strategies)]
        )
    pooled = replace(experiment, strategies=[*filter(is_pooled, experiment.strategies)])
    evidence, labels = measure(pooled, workers), None
    if experiment.settings.sources.further or request.goal.covers_pool:
        labels = measure_labels(experiment, workers)
        pilot_items = evidence.pilot_items + _checked(experiment)
        evidence = replace(
            evidence, rates={**labels.rates, **evidence.rates}, pilot_items=pilot_items
        )
    return replace(price_forecast(experiment, evidence, prices, request), labels=labels)


def _checked(experiment: Experiment) -> Ints:
    """Each task's items from earlier checks of a model, which are not replayed but will train."""
    whole, has_models = experiment.whole_pilot, bool(experiment.settings.sources.models)
    counts = whole.items["task"][checked_items(whole) & has_models].value_counts()
    return np.array([counts.get(data.task.name, 0) for data in experiment.tasks])


def price_forecast(
    experiment: Experiment, evidence: Evidence, prices: PriceList, request: PlanRequest
) -> Forecast:
    test_items, settings = 0, experiment.settings
    if request.test_precision:
        test_items = items_for_precision(request.test_precision, evidence.scores[:, 0, -1].mean())
        key = key_class([data.labelled for data in experiment.tasks], experiment.settings)
        if key and experiment.settings.metric.positive:  # then only the positives count
            test_items = math.ceil(test_items * key.items / max(key.positives, 0.5))
    pool = _pool(experiment, request, test_items)
    constraints = Constraints(prices, pool, request.from_scratch, request.overlap, request.paid)
    states = real_states(
        experiment.whole_pilot, settings.seed, request.from_scratch, settings.sources
    )
    backlogs = {s.key: backlog_of(s, states, len(prices.sources)) for s in experiment.strategies}
    forecast = Forecast(
        fit_posterior(evidence),
        experiment.strategies,
        constraints,
        backlogs,
        test_items,
        favours_simple=request.budget is not None,  # a target must be reached
        goal=request.goal,
    )
    if request.budget is not None and request.budget <= forecast.fixed_cost:
        what = f"a test set of {test_items:,} items and any set-up" if test_items else "the set-up"
        raise InputError(
            f"The budget of {money(request.budget)} leaves nothing after "
            f"{money(forecast.fixed_cost)} for {what}. "
            "Raise --budget, or change --setup-cost or --test-precision."
        )
    return forecast


def items_for_precision(precision: float, score: float) -> int:
    """Test items for a score's interval to be plus or minus `precision` (normal approximation)."""
    score = min(max(score, 0.1), 0.9)
    return math.ceil((Z / precision) ** 2 * score * (1 - score))


def _pool(experiment: Experiment, request: PlanRequest, test_items: int) -> Floats | float:
    """The items on sale in each task, once the test set has taken its own."""
    if request.pool is None:
        return np.inf
    names = [data.task.name for data in experiment.tasks]
    if isinstance(request.pool, Mapping) and set(request.pool) & set(names) - {""}:
        sizes = np.array([request.pool.get(name, 0) for name in names])
    else:
        each, rest = divmod(request.pool_size or 0, len(names))
        sizes = each + (np.arange(len(names)) < rest)
    if test_items > sizes.sum():
        raise InputError(
            f"The test set needs {test_items:,} items, and the pool has {sizes.sum():,}. "
            "Raise --test-precision, or give a larger --pool."
        )
    left: Floats = np.floor(sizes * (1 - test_items / max(sizes.sum(), 1)) + 1e-9)
    return left
