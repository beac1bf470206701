"""The part of a plan that compares picks, and counts the positives of a rare class."""

import math
from dataclasses import replace

import numpy as np

from labelplan._agreement.intervals import share_bounds
from labelplan._core.basis import Basis
from labelplan._forecast.findings import PlanFindings
from labelplan._forecast.pick_evidence import PickEvidence, measure_picks
from labelplan._forecast.pick_findings import PickPlan, RareClass
from labelplan._forecast.pick_worth import PICK_PRIORS, Forecast, PickPriors, with_pick
from labelplan._forecast.posterior import interval
from labelplan._forecast.pricing import PricedForecast, items_for_precision
from labelplan._forecast.request import PlanRequest
from labelplan._forecast.returns import LEAST_GAIN, least_budget
from labelplan._learners import Svm
from labelplan._picks import RANDOM_SHARE, Likely, Random, Uncertain, round_size
from labelplan._replay.experiment import Experiment
from labelplan._replay.findings import Estimate
from labelplan._replay.rare_class import ClassCount, key_class
from labelplan._replay.settings import Workers
from labelplan._strategies import Strategy

SURE_ENOUGH = 0.75  # the chance of beating random from which a pick is recommended
TEST_PRECISION = 0.05  # where none is given


def as_picked(forecast: Forecast, experiment: Experiment, workers: Workers) -> Forecast:
    """The forecast under the experiment's pick, allowing for any picked items in the pilot."""
    pick = experiment.settings.pick
    if isinstance(pick, Random) and all(data.measures.all() for data in experiment.tasks):
        return forecast
    return with_pick(forecast, measure_picks(experiment, workers), pick.name)


def with_pick_findings(
    plan: PlanFindings,
    forecast: PricedForecast,
    experiment: Experiment,
    request: PlanRequest,
    workers: Workers,
) -> PlanFindings:
    pick = experiment.settings.pick
    key = key_class([data.labelled for data in experiment.tasks], experiment.settings)
    plan = replace(plan, pick=pick.name, rare_class=key and _rare_class(key, plan, request))
    if plan.pool is None and isinstance(pick, Random):
        return plan
    evidence = measure_picks(experiment, workers)
    strategy = next(own for own in forecast.strategies if own.name == plan.recommended)
    picks = compare_picks(forecast, evidence, strategy, plan.budget, key)
    plan = replace(plan, picks=picks, recommended_pick=recommend(picks, plan.learns))
    return replace(plan, basis=plan.basis + _notes(plan, experiment))


def compare_picks(
    forecast: PricedForecast,
    evidence: PickEvidence,
    strategy: Strategy,
    budget: float,
    key: ClassCount | None,
    priors: PickPriors = PICK_PRIORS,
) -> dict[str, PickPlan]:
    allocation = forecast.allocation(strategy, budget)
    items, cost = allocation.items, min(forecast.cost(allocation), budget)
    share = min(items / max(float(np.sum(forecast.constraints.pool)), 1), 1)
    at_random = with_pick(forecast, evidence, Random.name, priors).scores(strategy, budget)
    labelled, plans = int(forecast.posterior.evidence.pilot_items.sum()), {}
    for name in Random.name, *evidence.places:
        own = with_pick(forecast, evidence, name, priors)
        scores = own.scores(strategy, budget)
        needed = _cost_of(own, strategy, float(at_random[0]), cost)
        plans[name] = PickPlan(
            items,
            min(items, 1) if name == Random.name else _rounds(labelled, items),
            *interval(scores),
            gain=Estimate(*interval(scores - at_random)),
            chance_better=float(np.mean(scores > at_random + 1e-9)),
            saves=cost - needed if scores[0] > at_random[0] + 1e-9 else 0.0,
            positives=key and round(items * _positive_rate(evidence, name, share, key)),
        )
    return plans


def recommend(picks: dict[str, PickPlan], learns: bool | None) -> str:
    """Picking takes rounds and ties the items to one model, so random stands unless it is beaten.

    Of picks that cannot be told apart, the first is taken.
    """
    best = Random.name
    for name, own in picks.items():
        supported = learns is not False and own.chance_better >= SURE_ENOUGH
        if supported and own.gain.value >= picks[best].gain.value + LEAST_GAIN:
            best = name
    return best


def _cost_of(forecast: PricedForecast, strategy: Strategy, score: float, most: float) -> float:
    central = replace(forecast, posterior=forecast.posterior.central())
    found = least_budget(
        lambda budget: central.scores(strategy, budget)[0] >= score, forecast.fixed_cost, most
    )
    return most if found is None else found


def _rounds(labelled: int, items: int) -> int:
    rounds = 0
    while size := round_size(labelled, items):
        labelled, items, rounds = labelled + size, items - size, rounds + 1
    return rounds


def _positive_rate(evidence: PickEvidence, pick: str, share: float, key: ClassCount) -> float:
    """The share of positives among the items bought, as the pilot's model ranks them."""
    if pick == Random.name or not key.positives:
        return key.share
    top = evidence.among_top(pick, share, evidence.positive)
    richer = top / max(float(evidence.positive.mean()), 1e-9)
    # The richer the picks, the sooner the pool's positives run out.
    found = -math.expm1(richer * math.log1p(-share)) / share if 0 < share < 1 else 1.0
    found = found if share else richer
    return min(key.share * (RANDOM_SHARE + (1 - RANDOM_SHARE) * found), 1)


def _rare_class(key: ClassCount, plan: PlanFindings, request: PlanRequest) -> RareClass:
    best, precision = plan.strategies[plan.recommended], request.test_precision or TEST_PRECISION
    low, high = map(float, share_bounds(key.share, key.items))
    # The new items are a sample too, which widens the range as if the pilot were smaller.
    both = key.items * best.items / (key.items + best.items)
    fewest, most = (best.items * float(end) for end in share_bounds(key.share, both))
    is_scored = ":" in plan.setup.metric
    positives = items_for_precision(precision, best.score if is_scored else 0.5)
    return RareClass(
        label=key.label,
        share=Estimate(key.share, low, high),
        pilot_positives=round(key.positives + key.picked_positives),
        expected_positives=Estimate(best.items * key.share, fewest, most),
        test_positives=positives,
        test_items=math.ceil(positives * key.items / max(key.positives, 0.5)),
        test_precision=precision,
    )


def _notes(plan: PlanFindings, experiment: Experiment) -> Basis:
    features = "tfidf" if experiment.features == "raw" else experiment.features
    pick, warnings = experiment.settings.pick, []
    if plan.pool is None:
        warnings.append(f"The pick {pick.name} is assumed to have an endless pool. Give --pool.")
    if not isinstance(pick, Random | Uncertain | Likely):
        warnings.append(
            f"The pick {pick.name} is forecast only by how far it takes the uncertain items, "
            "which may not be its strength. `labelplan replay` measures it on labelled items."
        )
    in_use = {plan.pick, plan.recommended_pick} - {Random.name}
    if in_use and not isinstance(experiment.learner, Svm):
        warnings.append(
            f"Items are picked by an SVM, and may do less for {plan.setup.learner} than forecast."
        )
    return Basis(
        measured=(
            f"Each pick ranked the pilot's held-out items, with an SVM on {features} features.",
        ),
        modelled=(
            "A pick's gain is a forecast, from that ranking, the classes' shares and the size of "
            "the pool, which offers far more choice than the pilot.",
        ),
        assumed=(
            f"The final model uses {features} features too. Items picked for one model may do "
            "nothing for another, so plan and pick with the --features that you will train on.",
        ),
        warnings=tuple(warnings),
    )
