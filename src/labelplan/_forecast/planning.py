"""From an experiment and a request to a plan."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from labelplan._agreement import measure_agreement
from labelplan._agreement.sources import source_table
from labelplan._annotators import gold_measures_accuracy
from labelplan._core.arrays import NO_LABEL
from labelplan._core.basis import Basis
from labelplan._core.errors import InputError
from labelplan._core.intervals import Estimate, interval
from labelplan._core.price_list import PriceList
from labelplan._core.sources import ADJUDICATOR
from labelplan._forecast.break_even import WhatIf
from labelplan._forecast.caveats import caveats
from labelplan._forecast.comparison import audit_of, compare_sources, shortlist, source_notes
from labelplan._forecast.evidence import SIZES
from labelplan._forecast.findings import (
    Audit,
    ForecastPoint,
    MeasuredPoint,
    OtherModel,
    PlanFindings,
    StrategyPlan,
    Target,
    TargetCost,
)
from labelplan._forecast.forecast import Forecast, forecast_of
from labelplan._forecast.own_model import as_own_model, own_model_of, with_stand_in
from labelplan._forecast.pick_advice import advise_on_picks, as_picked, rare_class_in
from labelplan._forecast.ranking import Ranking
from labelplan._forecast.request import PlanRequest
from labelplan._forecast.returns import (
    cheapest_close,
    gain_from_spending_all,
    horizon_budget,
    overlap_advice,
    plateau,
    pool_is_limit,
    returns_at,
    risk_of,
    target_cost,
)
from labelplan._forecast.scenarios import scenarios_of
from labelplan._forecast.signal import signal_of
from labelplan._kinds import Classes
from labelplan._metrics import Accuracy
from labelplan._replay.experiment import Experiment
from labelplan._replay.findings import Provenance
from labelplan._replay.intervals import mean_and_margin
from labelplan._replay.provenance import basis_of, provenance_of, setup_of
from labelplan._replay.settings import Workers
from labelplan._replay.task_data import ClosedData
from labelplan._strategies import Adjudicate, Single, Strategy

CURVE_SHARES = np.concatenate([[0], 2.0 ** np.arange(-7, -3), np.arange(1, 13) / 8])  # of the money
FALLBACK_REACH = 1 / 8  # of the horizon: the plan to show where a target is out of reach


def make_plan(
    experiments: Sequence[Experiment], prices: PriceList, request: PlanRequest, workers: Workers
) -> PlanFindings:
    """Plan with the first experiment, and check the answer against any others."""
    everything = _measured_and_priced(experiments[0], prices, request, workers)
    costs, budget = _settle_budget(everything, request)
    forecast = shortlist(everything, experiments[0], budget)
    experiment = replace(experiments[0], strategies=forecast.strategies)
    settings, evidence = experiment.settings, forecast.posterior.evidence
    ranking = forecast.rank(budget)
    winner, ranked = ranking.winner, [forecast.strategies[s] for s in ranking.order]

    shares = {s.name: evidence.rates[s.key].modelled_share for s in ranked}
    provenance = provenance_of(experiment, shares)
    has_rivals, knows_noise = len(ranked) > 1, Adjudicate.name in evidence.names
    is_plain = isinstance(settings.kind, Classes)  # a label is right or wrong
    knows_accuracy = knows_noise and is_plain and not _gold_misleads(experiment)
    is_exact = isinstance(data := experiment.tasks[0], ClosedData) and data.likeness is None
    shows_accuracy = is_exact if forecast.labels else knows_accuracy
    strategies = {
        own.name: _strategy_plan(forecast, ranking, s, budget, provenance[own.name], shows_accuracy)
        for s, own in zip(ranking.order, ranked, strict=True)
    }
    explores = has_rivals and not request.advice_only and not forecast.held_back(winner, budget)
    what_if = WhatIf(everything, budget, knows_accuracy and not forecast.labels)
    target = _target(forecast, request, costs, budget)
    model = own_model_of(forecast, experiment, request)
    picks = advise_on_picks(forecast, experiment, budget, workers)
    agreement = measure_agreement(experiment.pilot, seed=settings.seed)
    source_prices = {own.name: own.price for own in prices.sources}
    by_source = source_table(experiment.pilot, settings.sources, source_prices, agreement)
    pilot_alone = replace(forecast, constraints=replace(forecast.constraints, from_scratch=False))
    unanchored = replace(request, anchors=())
    rates_risk = has_rivals and knows_noise and not request.goal.covers_pool
    findings = PlanFindings(
        recommended=winner.name,
        too_close_to_call=ranking.too_close_to_call(),
        runner_up=ranked[1].name if has_rivals else None,
        budget=budget,
        from_scratch=request.from_scratch,
        pool=request.pool_size,
        reach=float(forecast.training_set(winner, budget).items.sum() / evidence.pilot_items.sum()),
        pilot_score=Estimate(*interval(pilot_alone.scores(Single(), 0))),
        strategies=strategies,
        budget_lines=forecast.budget_lines(forecast.allocation(winner, budget), budget),
        returns=returns_at(forecast, budget),
        risk=risk_of(forecast, ranking, budget) if rates_risk else None,
        target=target,
        overlap_advice=None if knows_noise or has_rivals else overlap_advice(forecast),
        flips=what_if.flips() if explores else (),
        maps=what_if.maps() if explores else (),
        other_models=tuple(
            _other_model(
                other, _measured_and_priced(other, prices, unanchored, workers).rank(budget), winner
            )
            for other in experiments[1:]
        ),
        agreement=replace(agreement, by_source=by_source),
        setup=replace(setup_of(experiment), anchored=bool(request.anchors)),
        prices=prices.shown(),
        source_prices=prices.by_name(settings.sources),
        basis=Basis(warnings=model.basis.warnings)
        + basis_of(with_stand_in(experiment), provenance, evidence.unconverged, evidence.failed)
        + replace(model.basis, warnings=())
        + request.goal.notes(settings.metric)
        + source_notes(forecast, experiment)
        + picks.basis,
        learns=model.learns,
        signal=signal_of(evidence),
        cheapest_close=cheapest_close(forecast, budget, request.target),
        pool_is_limit=pool_is_limit(forecast, winner, budget),
        pick=settings.pick.name,
        picks=picks.picks,
        recommended_pick=picks.recommended,
        rare_class=rare_class_in(experiment, strategies[winner.name], request),
        stand_in=model.stand_in,
        goal=request.goal.name,
        sources=compare_sources(everything, experiment, budget),
        audit=_audit(forecast, target, budget) if isinstance(settings.metric, Accuracy) else None,
        scenarios=None
        if request.advice_only
        else scenarios_of(everything, settings.sources, budget),
        gain_from_spending_all=gain_from_spending_all(forecast, budget),
    )
    return replace(findings, basis=findings.basis + caveats(findings))


def _measured_and_priced(
    experiment: Experiment, prices: PriceList, request: PlanRequest, workers: Workers
) -> Forecast:
    if experiment.settings.trials < 2:
        raise InputError("A plan needs --trials 2 or more, to judge how sure it is.")
    at_random = replace(experiment, settings=experiment.settings.at_random)
    forecast = forecast_of(with_stand_in(at_random), prices, request, workers)
    return as_picked(as_own_model(forecast, at_random, request, workers), experiment, workers)


def _gold_misleads(experiment: Experiment) -> bool:
    """Whether some task has gold on only a part of its items that cannot speak for the rest."""
    for data in experiment.tasks:
        has_gold = data.task.gold[data.n_labels > 0] != NO_LABEL
        if has_gold.any() and not has_gold.all() and not gold_measures_accuracy(data.task):
            return True
    return False


def _settle_budget(forecast: Forecast, request: PlanRequest) -> tuple[dict[str, TargetCost], float]:
    """The target's costs, and the budget to plan for: the given one, or what the target needs."""
    if request.target is None:
        assert request.budget is not None
        return {}, request.budget
    costs = {s.name: target_cost(forecast, s, request.target) for s in forecast.strategies}
    cheapest = min((own.cost for own in costs.values() if own.cost is not None), default=None)
    budget = request.budget or cheapest
    if budget is None:
        furthest = (
            min(horizon_budget(forecast, s) for s in forecast.strategies) - forecast.fixed_cost
        )
        budget = min(plateau(forecast) or np.inf, forecast.fixed_cost + FALLBACK_REACH * furthest)
    return costs, budget


def _target(
    forecast: Forecast, request: PlanRequest, costs: dict[str, TargetCost], budget: float
) -> Target | None:
    if request.target is None:
        return None
    return Target(
        score=request.target,
        reachable=any(own.cost is not None for own in costs.values()),
        chance=float(np.mean(forecast.scores(forecast.winner(budget), budget) >= request.target)),
        strategies={own.name: costs[own.name] for own in forecast.strategies},
    )


def _audit(forecast: Forecast, target: Target | None, budget: float) -> Audit | None:
    if not (target and target.reachable and forecast.goal.covers_pool):
        return None
    scores, constraints = forecast.scores(forecast.winner(budget), budget), forecast.constraints
    price = constraints.prices.sources[ADJUDICATOR].price
    return audit_of(scores, target.score, int(constraints.pool_size), price)


def _strategy_plan(
    forecast: Forecast,
    ranking: Ranking,
    index: int,
    budget: float,
    provenance: Provenance,
    shows_accuracy: bool,
) -> StrategyPlan:
    strategy = forecast.strategies[index]
    allocation = forecast.allocation(strategy, budget)
    score, low, high = interval(ranking.scores[index])
    known = shows_accuracy and bool(forecast.labels or not strategy.dial)
    return StrategyPlan(
        **asdict(provenance),
        action=strategy.action,
        **allocation.counts(forecast.constraints.prices),
        cost=min(forecast.cost(allocation), budget),
        score=score,
        low=low,
        high=high,
        label_accuracy=forecast.label_accuracy(strategy, budget) if known else None,
        chance_best=float(ranking.chances()[index]),
        behind=Estimate(*ranking.behind(index)),
        measured=_measured(forecast, strategy),
        curve=_forecast(forecast, strategy, budget),
        held_back=forecast.held_back(strategy, budget),
    )


def _measured(forecast: Forecast, strategy: Strategy) -> tuple[MeasuredPoint, ...]:
    evidence = forecast.posterior.evidence
    if strategy.key not in evidence.names or forecast.goal.covers_pool:
        return ()
    rates = evidence.rates[strategy.key]
    unit = float(forecast.constraints.prices.cost(1, rates.answers))
    scores = evidence.scores[None, :, evidence.names.index(strategy.key)]
    means, margins = mean_and_margin(scores, evidence.test_share, rates.modelled_share).tolist()
    items = (SIZES * evidence.train_items.sum()).tolist()
    return tuple(
        MeasuredPoint(n, n * unit, mean, max(mean - margin, 0), min(mean + margin, 1))
        for n, mean, margin in zip(items, means, margins, strict=True)
    )


def _forecast(forecast: Forecast, strategy: Strategy, budget: float) -> tuple[ForecastPoint, ...]:
    money = budget - forecast.fixed_cost
    if money <= 0:  # the pilot already meets the target: show what as much again would buy
        money = forecast.posterior.evidence.pilot_items.sum() * forecast.adjudicated_item_cost
    points = []
    for amount in (forecast.fixed_cost + money * CURVE_SHARES).tolist():
        allocation = forecast.allocation(strategy, amount)
        estimate = interval(forecast.scores(strategy, amount))
        points.append(ForecastPoint(amount, allocation.items, *estimate))
    return tuple(points)


def _other_model(experiment: Experiment, ranking: Ranking, main: Strategy) -> OtherModel:
    close = ranking.too_close_to_call()
    return OtherModel(
        experiment.features,
        experiment.learner.name,
        ranking.winner.name,
        close,
        *interval(ranking.scores[ranking.order[0]]),
        agrees=main.name in (ranking.winner.name, *close),
    )
