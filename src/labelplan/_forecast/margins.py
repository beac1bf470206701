"""The plan for an estimate: how narrow the intervals will be, and what that costs.

Each stratum's share is drawn from Beta(x + 1/2, n - x + 1/2), the labels still to be bought are
simulated from it, and the interval is worked out as `estimate` would. A half in each of many strata
would swamp a rare class, so the halves shrink until they add up to one half where none is seen.
"""

import bisect
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from labelplan._agreement import measure_agreement
from labelplan._core.arrays import Bools, Floats, Ints
from labelplan._core.basis import Basis
from labelplan._core.errors import InputError
from labelplan._core.intervals import TAILS, Estimate, stratified_bounds, z_for
from labelplan._core.names import find_class
from labelplan._core.price_list import PriceList
from labelplan._core.sources import Sources
from labelplan._core.wording import count, joined
from labelplan._estimates.design import Design
from labelplan._estimates.population import Population
from labelplan._estimates.shares import sample_basis
from labelplan._estimates.strata import (
    FEWEST_LABELS,
    Strata,
    allocate_sample,
    by_stratum,
    covering_models,
    strata_of,
)
from labelplan._forecast.findings import (
    BudgetLine,
    ForecastPoint,
    PlanFindings,
    Returns,
    SamplePlan,
    StrategyPlan,
    Target,
    TargetCost,
)
from labelplan._forecast.request import PlanRequest
from labelplan._kinds import MultiLabel
from labelplan._replay.buying import ROUNDING
from labelplan._replay.findings import Setup
from labelplan._strategies import Single

STRATIFIED = "stratified"
DRAWS = 101
MOST_LABELS = 10_000_000  # where the supply of items has no end
MOST_CLASSES = 20  # the commonest, whose margins are the widest
FEWEST_TO_JUDGE = 20  # sampled items, from which a model's use can be forecast
CLEARLY = 0.98  # of the simpler plan's margin or cost, to be preferred to it
CURVE_SHARES = np.array([0, 1, 2, 4, 6, 8, 12, 16]) / 8  # of the money


@dataclass(frozen=True, eq=False, kw_only=True)
class Survey:
    """What a sample is for, and what can still be bought for it."""

    population: Population
    label: str | None  # the class that matters, if one does most
    level: float
    source: int  # of people
    on_offer: Bools  # for each item, whether a person can be asked about it
    unanswered: Mapping[int, Bools]  # the same for each model that has a price

    @cached_property
    def columns(self) -> Ints:
        """Of the population's values, for the classes whose margins count."""
        if (at := find_class(self.label, self.population.classes)) is not None:
            return np.array([at])
        commonest = np.argsort(-self.population.values.sum(axis=0), kind="stable")
        return commonest[: 1 if self.is_either_or else MOST_CLASSES]

    @property
    def is_either_or(self) -> bool:
        """Whether there are two classes, and so one margin for both."""
        population = self.population
        return len(population.classes) == 2 and not isinstance(population.pilot.kind, MultiLabel)

    @property
    def room(self) -> float:
        population = self.population
        return min(population.size - len(population.items) + self.on_offer.sum(), MOST_LABELS)

    def margins_now(self, population: Population | None = None) -> Floats:
        population = population or self.population
        if population.n_drawn < FEWEST_LABELS:
            return np.full(max(len(self.columns), 1), 0.5)
        design = Design.of(population, strata_of(population, self.label))
        found = design.means(population.values[:, self.columns], self.level)
        return np.array([((own.high or 0) - (own.low or 0)) / 2 for own in found])


@dataclass(frozen=True, eq=False)
class Sampling:
    """One way to buy the rest of the sample. Arrays have an entry for each stratum."""

    name: str
    survey: Survey
    strata: Strata
    model: int | None  # the source that first labels the pool
    fixed_cost: float
    each_cost: float
    finer: "Sampling | None" = None  # whose strata show the shares better than its own

    @cached_property
    def tally(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The sizes, the room for more labels, the effective labels, and each class's hits."""
        population, n_strata = self.survey.population, len(self.strata)
        stratum = self.strata.of_item[population.rows]
        if n_strata > 1 and self.model is None:
            sizes = np.bincount(self.strata.of_item).astype(float)
            room = np.bincount(self.strata.of_item, self.survey.on_offer).astype(float)
        else:  # the sample must show how the pool will divide
            shown = np.bincount(stratum, population.weights(0 * stratum), n_strata) + 1e-9
            sizes = shown / shown.sum() * min(population.size, 1e15)
            room = np.floor(shown / shown.sum() * self.survey.room + 1e-6)
        weights = population.weights(stratum)
        total, squares = (np.bincount(stratum, weights**power, n_strata) for power in (1, 2))
        values = population.values[:, self.survey.columns] * weights[:, None]
        worth = total / np.maximum(squares, 1e-12)
        hits = by_stratum(stratum, values, n_strata) * worth[:, None]
        return sizes, room, total * worth, hits if hits.size else np.zeros((n_strata, 1))

    def counts(self, n: int) -> Ints:
        sizes, room, have, hits = self.tally
        return allocate_sample(sizes, have, hits, room, n)

    def labels_within(self, budget: float) -> int:
        affordable = (budget - self.fixed_cost) * (1 + ROUNDING) / self.each_cost
        return int(np.clip(affordable, 0, self.tally[1].sum()))

    def cost(self, n: int) -> float:
        return round(self.fixed_cost + n * self.each_cost, 9) if n else 0.0

    def margins(self, n: int) -> Floats:
        """As [draw, class], once `n` more items are labelled."""
        (sizes, _, have, hits), (shares, noise) = self.tally, self._draws
        new, population = self.counts(n), self.survey.population
        labelled = np.maximum(have + new, 1e-3)
        found = hits.T + new * shares + noise * np.sqrt(new * shares * (1 - shares))
        unsure = np.clip((sizes - labelled) / np.maximum(sizes - 1, 1e-9), 1e-12, 1)
        worth = labelled / (unsure if population.groups is None else 1)
        z = z_for(self.survey.level)
        low, high = stratified_bounds(sizes / sizes.sum(), (found / labelled).clip(0, 1), worth, z)
        return np.sqrt(((high - low) / 2) ** 2 + self._from_groups(n))

    def margin(self, n: int) -> Estimate:
        return _range(self.margins(n).max(axis=1))

    def labels_for(self, margin: float, quantile: float = 0.5) -> int | None:
        """The fewest that reach the margin, in that share of the draws."""
        most = int(self.tally[1].sum())

        def reaches(n: int) -> bool:
            return bool(np.quantile(self.margins(n).max(axis=1), quantile) <= margin)

        return bisect.bisect_left(range(most), True, key=reaches) if reaches(most) else None

    @cached_property
    def _draws(self) -> tuple[Floats, Floats]:
        """As [draw, class, stratum]. Before there are labels, the share is the worst: a half."""
        (_, _, have, hits), rng = self.tally, np.random.default_rng(0)
        seen = np.array([hits.T, have - hits.T]).clip(0)
        in_all = seen.sum(axis=2, keepdims=True)
        yes, no = seen + 0.5 * (in_all + 1) / (in_all + len(have))
        shares = rng.beta(yes, no, (DRAWS, *hits.T.shape))
        if self.finer:
            sizes = self.finer.tally[0]
            shares = self.finer._draws[0] @ (sizes / sizes.sum())[:, None]
        is_known = self.survey.population.n_drawn >= FEWEST_LABELS
        return shares if is_known else 0 * shares + 0.5, rng.standard_normal(shares.shape)

    def _from_groups(self, n: int) -> Floats | float:
        """What --group adds to the squared margin falls as the sample reaches more groups."""
        population = self.survey.population
        if population.groups is None or not population.n_drawn:
            return 0.0
        seen = len(np.unique(population.groups[population.rows]))
        in_all = population.groups.max() + 1 + population.size - len(population.items)
        return self._added_by_groups * seen / min(seen + n, in_all)

    @cached_property
    def _added_by_groups(self) -> Floats:
        population = self.survey.population
        apart = replace(population, groups=np.arange(len(population.items)))
        return np.maximum(self.survey.margins_now() ** 2 - self.survey.margins_now(apart) ** 2, 0)


def samplings(survey: Survey, sources: Sources, prices: PriceList) -> dict[str, Sampling]:
    """Random items, strata from the answers at hand, and strata from each model that is on sale."""
    population, label = survey.population, prices.sources[survey.source].price
    answered = population.items["item"].isin(population.pilot.model_labels["item"]).to_numpy()
    is_new = (~answered[survey.on_offer]).mean() if survey.on_offer.any() else 1.0
    each, setup = label + prices.item_price * float(is_new > 0), prices.setup_cost
    found = [Sampling(Single.name, survey, Strata.whole(population), None, setup, each)]
    if len(strata := strata_of(population, survey.label)) > 1:
        stratified = Sampling(STRATIFIED, survey, strata, None, setup, each)
        found = [replace(found[0], finer=stratified), stratified]
    covering = covering_models(population)
    for model, lacking in survey.unanswered.items():
        name, unlisted = sources.members[model].annotators[0], population.size - len(answered)
        if name not in covering and can_judge(survey, sources, model) and unlisted < np.inf:
            cost = (lacking.sum() + unlisted) * prices.sources[model].price
            cost += (np.sum(lacking & ~answered) + unlisted) * prices.item_price
            strata = strata_of(population, survey.label, trying=name)
            if lacking.any() or unlisted:
                found.append(
                    Sampling(
                        f"{STRATIFIED}@{name}", survey, strata, model, float(setup + cost), label
                    )
                )
    return {own.name: own for own in found}


def can_judge(survey: Survey, sources: Sources, model: int) -> bool:
    """Whether the model has answered nearly all of a sample that is large enough."""
    population, answers = survey.population, survey.population.pilot.model_labels
    own = answers["item"][answers["annotator"].isin(sources.members[model].annotators)]
    reached = population.items["item"].iloc[population.rows].isin(own)
    return population.n_drawn >= FEWEST_TO_JUDGE and reached.mean() >= 0.9


def labels_to_buy(sampling: Sampling, request: PlanRequest) -> int:
    """What the margin needs, or else what the money allows."""
    most = sampling.labels_within(math.inf if request.budget is None else request.budget)
    if request.margin is None:
        return most
    if sampling.survey.margins_now().max() <= request.margin:
        return 0
    needed = sampling.labels_for(request.margin)
    # An interval that is just too wide must not be crept up on a label at a time.
    least = max(FEWEST_LABELS * len(sampling.strata), sampling.survey.population.n_drawn // 20)
    return most if needed is None else min(max(needed, least), most)


def best_sampling(options: Mapping[str, Sampling], request: PlanRequest) -> Sampling:
    """The cheapest that reaches the margin, or else the narrowest. A close call stays simple."""

    def merit(own: Sampling) -> tuple[bool, float]:
        n = labels_to_buy(own, request)
        margin = own.margin(n).value if n else float(own.survey.margins_now().max())
        reaches = request.margin is not None and margin <= request.margin
        return not reaches, own.cost(n) if reaches else margin

    (best, *others), merits = options.values(), {name: merit(own) for name, own in options.items()}
    for own in others:
        fails, amount = merits[best.name]
        best = own if merits[own.name] < (fails, CLEARLY * amount) else best
    return best


def plan_sample(
    survey: Survey, sources: Sources, prices: PriceList, request: PlanRequest, seed: int
) -> PlanFindings:
    if request.budget is not None and request.budget <= prices.setup_cost:
        raise InputError("--budget leaves nothing after --setup-cost. Raise it.")
    population, options = survey.population, samplings(survey, sources, prices)
    best, plain = best_sampling(options, request), options[Single.name]
    bought = {name: labels_to_buy(own, request) for name, own in options.items()}
    n, now = bought[best.name], float(survey.margins_now().max())
    budget, draws = request.budget or best.cost(n), best.margins(n)
    each = np.array([own.margins(bought[name]).max(axis=1) for name, own in options.items()])
    wins = np.bincount(each.argmin(axis=0), minlength=len(each)) / DRAWS
    strategies = {
        name: _strategy_plan(own, bought[name], budget, sources, float(chance), draws.max(axis=1))
        for (name, own), chance in zip(options.items(), wins, strict=True)
    }
    random_labels = n if best is plain else plain.labels_for(strategies[best.name].score)
    doubled = best.margins(best.labels_within(2 * budget)).max(axis=1)
    people, classes = sources.members[survey.source].name, population.classes
    lines = [
        BudgetLine("set-up", None, prices.setup_cost * bool(n)),
        BudgetLine("a model's labels", None, (best.fixed_cost - prices.setup_cost) * bool(n)),
        BudgetLine("labels", n, n * best.each_cost),
        BudgetLine("unspent", None, budget - best.cost(n)),
    ]
    sampled = replace(population.pilot.take(population.labels["item"]), labels=population.labels)
    return PlanFindings(
        recommended=best.name,
        too_close_to_call=(),
        runner_up=min(
            options.keys() - {best.name}, key=lambda own: (strategies[own].score, own), default=None
        ),
        budget=budget,
        from_scratch=False,
        pool=int(survey.room) if population.size < np.inf else None,
        reach=1 + n / max(population.n_drawn, 1),
        pilot_score=Estimate(now, now, now),
        strategies={best.name: strategies[best.name]} | strategies,
        budget_lines=tuple(line for line in lines if line.cost > 1e-9 * budget),
        returns=Returns(_range(draws.max(axis=1) - doubled), None, 0.0),
        risk=None,
        target=None if request.margin is None else _target(options, request.margin, draws, now),
        overlap_advice=None,
        flips=(),
        maps=(),
        other_models=(),
        agreement=measure_agreement(sampled, seed=seed),
        setup=Setup(
            items=population.n_drawn,
            tasks=population.items["task"].nunique(),
            features="none",
            learner="none",
            metric=f"share:{survey.label}" if survey.label else "share",
            scored_against="annotators",
            trials=DRAWS,
            test_share=0.0,
            seed=seed,
            simulated=False,
            kind=population.pilot.kind.name,
        ),
        prices=prices.shown(),
        source_prices=prices.by_name(sources),
        basis=sample_basis(population, strata_of(population, survey.label))
        + _notes(survey, sources, options),
        pool_is_limit=bool(n == survey.room),
        goal=request.goal.name,
        sample=SamplePlan(
            level=survey.level,
            label=survey.label,
            source=people,
            sampled=population.n_drawn,
            margins=dict.fromkeys(classes, _range(draws[:, 0]))
            if survey.is_either_or
            else {
                classes[at]: _range(own) for at, own in zip(survey.columns, draws.T, strict=False)
            },
            random_labels=random_labels,
            random_cost=None if random_labels is None else plain.cost(random_labels),
            model_pays={
                own.name.partition("@")[2]: own is best
                for own in options.values()
                if own.model is not None
            },
        ),
    )


def _strategy_plan(
    own: Sampling, n: int, budget: float, sources: Sources, chance: float, best: Floats
) -> StrategyPlan:
    survey, draws = own.survey, own.margins(n).max(axis=1)
    by_source, action = {sources.members[survey.source].name: n}, "label random items once"
    if own.name != Single.name:
        made = joined(own.strata.models) if own.strata.models else "the tasks"
        action = f"label a sample once, drawn from each of the groups given by {made}"
    if own.model is not None and n:
        population = survey.population
        by_model = survey.unanswered[own.model].sum() + population.size - len(population.items)
        by_source[sources.members[own.model].name] = int(by_model)
    found, amounts = _range(draws), (budget * CURVE_SHARES).tolist()
    counts = [own.labels_within(amount) for amount in amounts]
    return StrategyPlan(
        modelled=False,
        modelled_share=0.0,
        circular=False,
        action=action,
        items=n,
        cost=own.cost(n),
        score=found.value,
        low=found.low or 0.0,
        high=found.high or 0.0,
        labels=sum(by_source.values()),
        rechecks=0,
        adjudications=0,
        label_accuracy=None,
        chance_best=chance,
        behind=_range(draws - best),
        measured=(),
        curve=tuple(
            ForecastPoint(amount, k, *vars(own.margin(k)).values())
            for amount, k in zip(amounts, counts, strict=True)
            if k or own.model is None
        ),
        by_source={name: k for name, k in by_source.items() if k},
    )


def _target(options: Mapping[str, Sampling], margin: float, draws: Floats, now: float) -> Target:
    def cost(own: Sampling, quantile: float) -> float | None:
        needed = 0 if now <= margin else own.labels_for(margin, quantile)
        return None if needed is None else own.cost(needed)

    costs = {
        name: TargetCost(*(cost(own, quantile) for quantile in (0.5, *TAILS)))
        for name, own in options.items()
    }
    chance = 1.0 if now <= margin else float(np.mean(draws.max(axis=1) <= margin))
    return Target(margin, any(own.cost is not None for own in costs.values()), chance, costs)


def _notes(survey: Survey, sources: Sources, options: Mapping[str, Sampling]) -> Basis:
    population = survey.population
    modelled = "Margins are simulated from each stratum's share, as far as the sample shows it."
    covering, judged = covering_models(population), {own.model for own in options.values()}
    assumed = {
        "There are no labels yet, so each share is taken to be a half, which is the widest.": (
            population.n_drawn < FEWEST_LABELS
        ),
        "With no --pool, the supply of items is taken to have no end.": population.size == np.inf,
        "What --group adds to a margin is taken to fall as the sample reaches more groups.": (
            population.groups is not None
        ),
    }
    warnings = [
        f"{sources.members[model].name} cannot be judged until it and people have both labelled "
        f"the sample, of {count(FEWEST_TO_JUDGE, 'item')} or more. `labelplan next` deals that."
        for model in survey.unanswered.keys() - judged
        if sources.members[model].annotators[0] not in covering
        and not can_judge(survey, sources, model)
    ]
    lines = tuple(line for line, applies in assumed.items() if applies)
    return Basis(modelled=(modelled,), assumed=lines, warnings=tuple(warnings))


def _range(draws: Floats) -> Estimate:
    return Estimate(*np.quantile(draws, [0.5, *TAILS]).tolist())
