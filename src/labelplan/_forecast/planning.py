"""From an experiment and a request to a plan."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from labelplan._agreement import measure_agreement
from labelplan._annotators import gold_measures_accuracy
from labelplan._core.arrays import NO_LABEL
from labelplan._core.errors import InputError
from labelplan._core.prices import Prices
from labelplan._core.sources import ADJUDICATOR, price_list
from labelplan._forecast.break_even import WhatIf
from labelplan._forecast.caveats import caveats
from labelplan._forecast.curves.posterior import interval
from labelplan._forecast.findings import (
    ForecastPoint,
    MeasuredPoint,
    OtherModel,
    PlanFindings,
    StrategyPlan,
    Target,
)
from labelplan._forecast.measure.evidence import SIZES
from labelplan._forecast.measure.measuring import measure
from labelplan._forecast.measure.signal import learns, signal_of
from labelplan._forecast.models.planning import as_own_model, with_stand_in, with_stand_in_findings
from labelplan._forecast.picks.planning import as_picked, with_pick_findings
from labelplan._forecast.request import MODEL, PlanRequest
from labelplan._forecast.returns import (
    cheapest_close,
    gain_from_spending_all,
    horizon_budget,
    plateau,
    pool_is_limit,
    returns_at,
    target_cost,
)
from labelplan._forecast.risk import overlap_advice, risk_of
from labelplan._forecast.scenarios import scenarios_of
from labelplan._forecast.sources.planning import (
    forecast_by_source,
    needs_sources,
    shortlist,
    with_source_findings,
)
from labelplan._forecast.sources.pricing import SourceForecast
from labelplan._forecast.spending.pricing import PricedForecast, price_forecast
from labelplan._forecast.spending.ranking import Ranking
from labelplan._kinds import Classes
from labelplan._replay.experiment import Experiment
from labelplan._replay.findings import Estimate, Provenance
from labelplan._replay.intervals import mean_and_margin
from labelplan._replay.provenance import basis_of, provenance_of, setup_of
from labelplan._replay.settings import Workers
from labelplan._strategies import Single, Strategy

CURVE_SHARES = np.concatenate([[0], 2.0 ** np.arange(-7, -3), np.arange(1, 13) / 8])  # of the money
FALLBACK_REACH = 1 / 8  # of the horizon: the plan to show where a target is out of reach


def make_plan(
    experiments: Sequence[Experiment], prices: Prices, request: PlanRequest, workers: Workers
) -> PlanFindings:
    """Plan with the first experiment, and check the answer against any others."""
    experiment = experiments[0]
    forecast = _measured_and_priced(experiment, prices, request, workers)
    evidence = forecast.posterior.evidence
    target, budget = _settle_budget(forecast, request)
    everything = forecast if isinstance(forecast, SourceForecast) else None
    if everything:
        forecast = shortlist(everything, experiment, budget)
        experiment = replace(experiment, strategies=forecast.strategies)
    ranking = forecast.rank(budget)
    winner, allocation = ranking.winner, forecast.allocation(ranking.winner, budget)
    if target:
        target = replace(
            target, chance=float(np.mean(forecast.scores(winner, budget) >= target.score))
        )

    shares = {s.name: evidence.rates[s.name].modelled_share for s in forecast.strategies}
    provenance = provenance_of(experiment, shares)
    has_rivals, knows_noise = len(forecast.strategies) > 1, "adjudicate" in evidence.names
    is_plain = isinstance(experiment.settings.kind, Classes)  # a label is right or wrong
    knows_accuracy = knows_noise and is_plain and not _gold_misleads(experiment)
    compares = has_rivals and knows_noise and request.goal == MODEL
    explores = compares and not everything and not request.advice_only
    explores = explores and not forecast.held_back(winner, budget)
    what_if = WhatIf(forecast, budget, knows_accuracy) if explores else None
    pilot_alone = replace(forecast, constraints=replace(forecast.constraints, from_scratch=False))
    unanchored = replace(request, anchors=())
    findings = PlanFindings(
        recommended=winner.name,
        too_close_to_call=ranking.too_close_to_call(),
        runner_up=forecast.strategies[ranking.order[1]].name if has_rivals else None,
        budget=budget,
        from_scratch=request.from_scratch,
        pool=request.pool_size,
        reach=float(forecast.training_set(winner, budget).items.sum() / evidence.pilot_items.sum()),
        pilot_score=Estimate(*interval(pilot_alone.scores(Single(), 0))),
        strategies={
            forecast.strategies[s].name: _strategy_plan(
                forecast,
                ranking,
                s,
                budget,
                provenance[forecast.strategies[s].name],
                knows_accuracy,
            )
            for s in ranking.order
        },
        budget_lines=forecast.budget_lines(allocation, budget),
        returns=returns_at(forecast, budget),
        risk=risk_of(forecast, ranking, budget) if compares else None,
        target=target,
        overlap_advice=None if knows_noise or has_rivals else overlap_advice(forecast),
        flips=what_if.flips() if what_if else (),
        maps=what_if.maps() if what_if else (),
        other_models=tuple(
            _other_model(
                other, _measured_and_priced(other, prices, unanchored, workers).rank(budget), winner
            )
            for other in experiments[1:]
        ),
        agreement=measure_agreement(experiment.pilot, seed=experiment.settings.seed),
        setup=setup_of(experiment),
        prices=prices,
        basis=basis_of(
            with_stand_in(experiment), provenance, evidence.unconverged, evidence.failed
        ),
        learns=learns(evidence),
        signal=signal_of(evidence),
        cheapest_close=cheapest_close(forecast, budget, request.target),
        pool_is_limit=pool_is_limit(forecast, winner, budget),
        gain_from_spending_all=gain_from_spending_all(forecast, budget),
    )
    if request.with_scenarios:
        scenarios = scenarios_of(everything or forecast, experiment.settings.roster, budget)
        findings = replace(findings, scenarios=scenarios)
    if everything:
        findings = with_source_findings(findings, everything, experiment, request)
    findings = with_stand_in_findings(findings, forecast, experiment, request)
    findings = with_pick_findings(findings, forecast, experiment, request, workers)
    return replace(findings, basis=findings.basis + caveats(findings))


def _measured_and_priced(
    experiment: Experiment, prices: Prices, request: PlanRequest, workers: Workers
) -> PricedForecast:
    if experiment.settings.trials < 2:
        raise InputError("A plan needs --trials 2 or more, to judge how sure it is.")
    at_random = replace(experiment, settings=experiment.settings.at_random)
    forecast = _priced_at_random(with_stand_in(at_random), prices, request, workers)
    return as_picked(as_own_model(forecast, at_random, request, workers), experiment, workers)


def _priced_at_random(
    experiment: Experiment, prices: Prices, request: PlanRequest, workers: Workers
) -> PricedForecast:
    if needs_sources(experiment, request):
        return forecast_by_source(experiment, price_list(prices), request, workers)
    return price_forecast(experiment, measure(experiment, workers), price_list(prices), request)


def _gold_misleads(experiment: Experiment) -> bool:
    """Whether some task has gold on only a part of its items that cannot speak for the rest."""
    for data in experiment.tasks:
        has_gold = data.task.gold[data.n_labels > 0] != NO_LABEL
        if has_gold.any() and not has_gold.all() and not gold_measures_accuracy(data.task):
            return True
    return False


def _settle_budget(forecast: PricedForecast, request: PlanRequest) -> tuple[Target | None, float]:
    """The target's costs, and the budget to plan for: the given one, or what the target needs."""
    if request.target is None:
        assert request.budget is not None
        return None, request.budget
    costs = {s.name: target_cost(forecast, s, request.target) for s in forecast.strategies}
    cheapest = min((own.cost for own in costs.values() if own.cost is not None), default=None)
    budget = request.budget or cheapest
    if budget is None:
        furthest = (
            min(horizon_budget(forecast, s) for s in forecast.strategies) - forecast.fixed_cost
        )
        budget = min(plateau(forecast) or np.inf, forecast.fixed_cost + FALLBACK_REACH * furthest)
    return Target(request.target, cheapest is not None, 0.0, costs), budget


def _strategy_plan(
    forecast: PricedForecast,
    ranking: Ranking,
    index: int,
    budget: float,
    provenance: Provenance,
    knows_accuracy: bool,
) -> StrategyPlan:
    strategy, evidence = forecast.strategies[index], forecast.posterior.evidence
    allocation = forecast.allocation(strategy, budget)
    score, low, high = interval(ranking.scores[index])
    known = knows_accuracy and not strategy.dial
    return StrategyPlan(
        **asdict(provenance),
        action=strategy.action,
        items=allocation.items,
        cost=min(forecast.cost(allocation), budget),
        score=score,
        low=low,
        high=high,
        labels=round(np.delete(allocation.answers, ADJUDICATOR).sum()),
        rechecks=round(np.delete(allocation.checks + allocation.open_answers, ADJUDICATOR).sum()),
        adjudications=round(allocation.answers[ADJUDICATOR]),
        label_accuracy=evidence.rates[strategy.name].accuracy if known else None,
        chance_best=float(ranking.chances()[index]),
        behind=Estimate(*ranking.behind(index)),
        measured=_measured(forecast, strategy),
        curve=_forecast(forecast, strategy, budget),
        by_source={
            source.name: round(count)
            for source, count in zip(
                forecast.constraints.prices.sources, allocation.answers, strict=True
            )
            if round(count)
        },
        held_back=forecast.held_back(strategy, budget),
    )


def _measured(forecast: PricedForecast, strategy: Strategy) -> tuple[MeasuredPoint, ...]:
    evidence = forecast.posterior.evidence
    if strategy.name not in evidence.names or getattr(forecast, "for_labels", False):
        return ()
    rates = evidence.rates[strategy.name]
    unit = float(forecast.constraints.prices.cost(1, rates.answers))
    scores = evidence.scores[None, :, evidence.names.index(strategy.name)]
    means, margins = mean_and_margin(scores, evidence.test_share, rates.modelled_share).tolist()
    items = (SIZES * evidence.train_items.sum()).tolist()
    return tuple(
        MeasuredPoint(n, n * unit, mean, max(mean - margin, 0), min(mean + margin, 1))
        for n, mean, margin in zip(items, means, margins, strict=True)
    )


def _forecast(
    forecast: PricedForecast, strategy: Strategy, budget: float
) -> tuple[ForecastPoint, ...]:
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
