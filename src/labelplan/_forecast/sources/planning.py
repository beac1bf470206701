"""The parts of a plan that only named sources, or labels as the goal, call for."""

import math
from dataclasses import fields, replace

import numpy as np
from scipy.special import bdtr, ndtri

from labelplan._agreement.sources import source_table
from labelplan._core.arrays import NO_LABEL, Floats, Ints
from labelplan._core.basis import Basis
from labelplan._core.errors import InputError
from labelplan._core.sampling import checked_items
from labelplan._core.sources import ADJUDICATOR, PriceList
from labelplan._forecast.findings import PlanFindings
from labelplan._forecast.measure.measuring import measure
from labelplan._forecast.request import LABELS, PlanRequest
from labelplan._forecast.returns import target_cost
from labelplan._forecast.sources.evidence import measure_sources
from labelplan._forecast.sources.findings import Audit, SourceComparison
from labelplan._forecast.sources.pricing import SourceForecast
from labelplan._forecast.spending.pricing import PricedForecast, price_forecast
from labelplan._metrics import Accuracy, Predicted, Reference
from labelplan._replay.experiment import Experiment
from labelplan._replay.intervals import LEVEL
from labelplan._replay.ledger import ROUNDING
from labelplan._replay.settings import Workers
from labelplan._strategies import Correct, Discard, ModelAlone, Strategy, is_cast

SHOWN = 4  # of the best strategies, besides people alone, a model alone and the best correction
AUDIT_CONFIDENCE, AUDIT_POWER = 0.95, 0.8
FINEST_MARGIN = 1 / 3  # of the errors that a target allows; a finer audit would rival the job


def needs_sources(experiment: Experiment, request: PlanRequest) -> bool:
    return bool(experiment.settings.roster.named) or request.goal == LABELS


def forecast_by_source(
    experiment: Experiment, prices: PriceList, request: PlanRequest, workers: Workers
) -> SourceForecast:
    """The learner's curve is measured once, on all people pooled. Each strategy is placed on it."""
    for_labels, settings = request.goal == LABELS, experiment.settings
    if for_labels and not isinstance(settings.metric, Accuracy):
        raise InputError(
            f"--goal labels counts the labels that are right, not {settings.metric.wording}. "
            "Leave out --metric."
        )
    if for_labels and settings.strategies is None:  # every item needs a label
        kept = [s for s in experiment.strategies if not s.name.startswith(Discard.name)]
        experiment = replace(experiment, strategies=kept)
    pooled = replace(experiment, strategies=[s for s in experiment.strategies if not is_cast(s)])
    evidence, sources = measure(pooled, workers), measure_sources(experiment, workers)
    evidence = replace(
        evidence,
        rates={**sources.rates, **evidence.rates},
        pilot_items=evidence.pilot_items + _checked(experiment) * bool(settings.roster.models),
    )
    base = price_forecast(experiment, evidence, prices, request)
    shared = {own.name: getattr(base, own.name) for own in fields(PricedForecast) if own.init}
    return SourceForecast(**shared, sources=sources, for_labels=for_labels)


def _checked(experiment: Experiment) -> Ints:
    """Each task's items from earlier rounds of checks, which are not replayed but will train."""
    whole = experiment.whole_pilot
    counts = whole.items["task"][checked_items(whole)].value_counts()
    return np.array([counts.get(data.task.name, 0) for data in experiment.tasks])


def shortlist(forecast: SourceForecast, experiment: Experiment, budget: float) -> SourceForecast:
    """The best few, and the plain choices that a reader will set them against."""
    if experiment.settings.strategies is not None or not experiment.settings.roster.named:
        return forecast
    ranked = [forecast.strategies[s] for s in forecast.rank(budget).order]
    models = experiment.settings.roster.models
    kept = ranked[:SHOWN] + _by_people(ranked, models)[:1] + [s for s in ranked if not is_cast(s)]
    for kind in ModelAlone, Correct:
        kept += [own for own in ranked if isinstance(own, kind)][:1]
    return replace(forecast, strategies=[own for own in ranked if own in kept])


def with_source_findings(
    plan: PlanFindings, everything: SourceForecast, experiment: Experiment, request: PlanRequest
) -> PlanFindings:
    """`everything` has all the strategies that were compared, and `plan` those that are shown."""
    strategies, target, audit = dict(plan.strategies), plan.target, None
    shown = {own.name: own for own in everything.strategies if own.name in strategies}
    is_exact = experiment.tasks[0].likeness is None  # or else it is no share of right labels
    for name, strategy in shown.items() if is_exact else ():
        accuracy = everything.label_scores(strategy, everything.allocation(strategy, plan.budget))
        strategies[name] = replace(strategies[name], label_accuracy=float(accuracy[0]))
    if target:
        target = replace(target, strategies={name: target.strategies[name] for name in strategies})
        if everything.for_labels and target.reachable:
            scores = everything.scores(shown[plan.recommended], plan.budget)
            pool, sources = everything.constraints.pool, everything.constraints.prices.sources
            audit = audit_of(scores, target.score, int(np.sum(pool)), sources[ADJUDICATOR].price)
    roster = experiment.settings.roster
    prices = {own.name: own.price for own in everything.constraints.prices.sources}
    table = source_table(experiment.pilot, roster, prices, plan.agreement)
    return replace(
        plan,
        strategies=strategies,
        target=target,
        goal=request.goal,
        sources=_compare(everything, experiment, plan.budget),
        audit=audit,
        agreement=replace(plan.agreement, by_source=table),
        basis=plan.basis + _basis(everything, experiment),
    )


def _compare(
    everything: SourceForecast, experiment: Experiment, budget: float
) -> SourceComparison | None:
    roster = experiment.settings.roster
    if not roster.named:
        return None
    ranking = everything.rank(budget)
    ranked, score = [ranking.strategies[s] for s in ranking.order], ranking.scores[:, 0].max()
    people = _by_people(ranked, roster.models)
    costs = [target_cost(everything.central, own, score - 1e-9).cost for own in people]
    alone = next((own for own in ranked if isinstance(own, ModelAlone)), None)
    model_score, baseline = _own_score(experiment, alone.model) if alone else (None, None)
    to_beat = max(score, baseline or 0)
    bought = everything.allocation(ranked[0], budget).answers
    used = {*np.flatnonzero(bought > 0.5), *(ranked[0].most_per_item.keys() & roster.models)}
    return SourceComparison(
        people_alone=people[0].name if people else None,
        people_alone_cost=min((cost for cost in costs if cost is not None), default=None),
        model_alone=alone.name if alone else None,
        model_score=model_score,
        model_beats_learner=bool(not everything.for_labels and (model_score or 0) > to_beat),
        free_labels={roster.members[s].name: n for s, n in everything.constraints.paid.items()},
        skipped=tuple(
            roster.members[s].name for s in (*roster.models, *roster.people) if s not in used
        ),
        compared=len(ranked),
        model_baseline=baseline,
    )


def audit_of(scores: Floats, target: float, pool: int, price: float) -> Audit:
    """A one-sided exact binomial test of the target, or a plain count if every item is checked.

    The binomial errs on the safe side for a sample that is drawn without replacement.
    """
    items = min(_audit_items(float(scores[0]), target), pool) if target < 1 else pool
    if items == pool:
        most, passes = int(items * (1 - target) + ROUNDING), scores >= target
    else:
        unlikely = bdtr(np.arange(items + 1), items, 1 - target) <= 1 - AUDIT_CONFIDENCE
        most = int(unlikely.sum()) - 1
        passes = bdtr(most, items, 1 - scores)
    variance = target * (1 - target) * (1 - items / max(pool, 1)) / max(items, 1)
    return Audit(
        items=items,
        most_errors=most,
        margin=float(ndtri((1 + LEVEL) / 2) * math.sqrt(variance)),
        chance=float(np.mean(passes)),
        cost=items * price,
    )


def _audit_items(forecast: float, target: float) -> int:
    """Enough to tell the forecast from the target (Fleiss, Levin and Paik 2003, 2.5).

    Near 100% that normal approximation asks for so few that even no errors would prove nothing.
    So target ^ items, the chance of none at the target, must be small enough too.
    """
    lead = max(forecast - target, FINEST_MARGIN * (1 - target))
    spread, better = (math.sqrt(p * (1 - p)) for p in (target, min(target + lead, 1)))
    by_power = ((ndtri(AUDIT_CONFIDENCE) * spread + ndtri(AUDIT_POWER) * better) / lead) ** 2
    fewest = (
        math.floor(math.log(1 - AUDIT_CONFIDENCE) / math.log(max(target, ROUNDING)) + ROUNDING) + 1
    )
    return max(math.ceil(by_power), fewest)


def _basis(forecast: SourceForecast, experiment: Experiment) -> Basis:
    roster = experiment.settings.roster
    measured = [
        f"The accuracy of each strategy's labels comes from running it on "
        f"{forecast.sources.items:,} of the pilot's items."
    ]
    modelled, assumed = [], []
    if forecast.for_labels:
        modelled.append(
            "The score is the share of the pool's labels that are right. An item that nobody "
            "labels gets the learner's guess, whose accuracy is forecast."
        )
    elif roster.names_people:
        modelled.append(
            "The learner's curve was measured on all people's labels together. Each strategy is "
            "placed on it by the number and accuracy of its labels."
        )
    if roster.models:
        measured.append(
            "A model's answers are its real ones, and the learner was trained on them. "
            "Its errors are taken to be systematic, so more of its labels do not average them away."
        )
        assumed.append(
            "The model is asked about the pool exactly as it was about the pilot. If gold was made "
            "from the same people's labels, it flatters them against the model."
        )
    if len(roster.people) > 1 and not roster.has_adjudicator:
        assumed.append(
            "Disputes go to another source of people, who can be wrong too. "
            "--adjudication-price adds an adjudicator who is as good as gold."
        )
    return Basis(tuple(measured), tuple(modelled), tuple(assumed))


def _by_people(ranked: list[Strategy], models: tuple[int, ...]) -> list[Strategy]:
    return [own for own in ranked if not own.most_per_item.keys() & models]


def _own_score(experiment: Experiment, model: int) -> tuple[float, float]:
    """The metric of a model's answers on the pilot's random items, and of the best constant one.

    Each is a mean over tasks.
    """
    metric, scores, baselines = experiment.settings.metric, [], []
    for data in experiment.tasks:
        assert data.sources is not None
        answers = data.sources.state.answer(model)
        used = data.measures & (answers != NO_LABEL)
        one_hot = np.eye(data.task.n_classes)[answers[None, used]]
        reference = Reference(data.credit[used], data.task.classes)
        scores.append(metric.score(Predicted(answers[None, used], one_hot), reference))
        baselines.append(metric.baseline(reference))
    return float(np.mean(scores)), float(np.mean(baselines))
