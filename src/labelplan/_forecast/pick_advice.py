"""The part of a plan that compares picks, and counts the positives of a rare class."""

import math
from dataclasses import replace
from typing import NamedTuple

from labelplan._core.arrays import Floats
from labelplan._core.basis import Basis
from labelplan._core.errors import InputError
from labelplan._core.intervals import Estimate, interval, share_bounds
from labelplan._core.sampling import measuring_items
from labelplan._core.sources import Sources
from labelplan._forecast.allocation import Scoring
from labelplan._forecast.calibration import merged_labels
from labelplan._forecast.evidence import Evidence
from labelplan._forecast.findings import LEAST_GAIN, PickPlan, RareClass, StrategyPlan
from labelplan._forecast.forecast import Forecast, items_for_precision
from labelplan._forecast.measuring import measure
from labelplan._forecast.pick_worth import (
    PICK_PRIORS,
    PickEvidence,
    PickPriors,
    chance_of_learning,
    measure_picks,
    past_efficiency,
    picked_share,
)
from labelplan._forecast.posterior import ScorePosterior, fit_posterior
from labelplan._forecast.request import PlanRequest
from labelplan._forecast.returns import least_budget
from labelplan._forecast.signal import learns
from labelplan._learners import Svm
from labelplan._replay.experiment import Experiment, prepare
from labelplan._replay.rare_class import RARE, ClassCount, key_class
from labelplan._replay.settings import Workers
from labelplan._strategies import Single, Strategy, takes_pick
from labelplan._strategies.picks import RANDOM_SHARE, Likely, Random, Uncertain, round_size

SURE_ENOUGH = 0.7  # the chance that the learner learns, from which it may guide a pick
NO_HOPE = 0.5  # the same chance, below which even a rare class is not picked for
LIKELY_BETTER = 0.6  # the chance of beating random in one project, with all its luck
TEST_PRECISION = 0.05  # where none is given


def as_picked(forecast: Forecast, experiment: Experiment, workers: Workers) -> Forecast:
    """The forecast under the experiment's pick, allowing for any picked items in the pilot."""
    pick = experiment.settings.pick
    if isinstance(pick, Random) and not picked_share(experiment):
        return forecast
    evidence = measure_picks(experiment, workers)
    evidence = replace(evidence, leak=leak(forecast, evidence, experiment, workers))
    return forecast.with_pick(evidence, pick.name)


class PickAdvice(NamedTuple):
    picks: dict[str, PickPlan]
    recommended: str | None
    basis: Basis


def advise_on_picks(
    forecast: Forecast, experiment: Experiment, budget: float, workers: Workers
) -> PickAdvice:
    """Picks are compared where the pool has an end, or one is in force."""
    basis, is_endless = _picked_pilot_notes(experiment), forecast.constraints.pool_size == math.inf
    if is_endless and isinstance(experiment.settings.pick, Random):
        return PickAdvice({}, None, basis)
    evidence = forecast.pick.picks if forecast.pick else measure_picks(experiment, workers)
    key = key_class([data.labelled for data in experiment.tasks], experiment.settings)
    picks = compare_picks(forecast, evidence, budget, key)
    learner, best = forecast.posterior.evidence, Random.name
    if takes_pick(forecast.winner(budget)):
        best = recommend(picks, may_learn(learner), stands(learner, evidence))
    return PickAdvice(picks, best, basis + _notes(experiment, best, is_endless))


def compare_picks(
    forecast: Forecast,
    evidence: PickEvidence,
    budget: float,
    key: ClassCount | None,
    priors: PickPriors = PICK_PRIORS,
) -> dict[str, PickPlan]:
    """Each pick with the strategy that is best under it."""
    names = Random.name, *evidence.places
    forecasts = {name: forecast.with_pick(evidence, name, priors) for name in names}
    plain = forecasts[Random.name]
    best = plain.winner(budget)
    random = _Rival(plain.scores(best, budget), _cost(forecast, best, budget))
    return {
        name: _pick_plan(own, evidence, name, budget, random, key)
        for name, own in forecasts.items()
    }


class _Rival(NamedTuple):
    scores: Floats
    cost: float


def _pick_plan(
    forecast: Forecast,
    evidence: PickEvidence,
    name: str,
    budget: float,
    random: _Rival,
    key: ClassCount | None,
) -> PickPlan:
    strategy = forecast.winner(budget)
    scores, items = forecast.scores(strategy, budget), forecast.allocation(strategy, budget).items
    used = name if takes_pick(strategy) else Random.name
    labelled = int(forecast.posterior.evidence.pilot_items.sum())
    share = min(items / max(forecast.constraints.pool_size, 1), 1)
    ahead = scores > random.scores + 1e-9
    needed = (
        _cost_of(forecast, strategy, random.scores[0], random.cost) if ahead[0] else random.cost
    )
    return PickPlan(
        strategy.name,
        items,
        min(items, 1) if used == Random.name else _rounds(labelled, items),
        *interval(scores),
        gain=Estimate(*interval(scores - random.scores)),
        chance_better=float(ahead.mean()),
        saves=random.cost - needed,
        positives=key and round(items * _positive_rate(evidence, used, share, key)),
        held_back=forecast.held_back(strategy, budget),
    )


def _cost(forecast: Forecast, strategy: Strategy, budget: float) -> float:
    return min(forecast.cost(forecast.allocation(strategy, budget)), budget)


def may_learn(evidence: Evidence) -> bool:
    """Whether the learner can be trusted to guide a pick."""
    return learns(evidence) or chance_of_learning(evidence) >= SURE_ENOUGH


def stands(learner: Evidence, picks: PickEvidence) -> str:
    """The pick that needs no evidence: with a rare class, uncertain has won on every corpus."""
    is_rare = picks.weighs_classes and picks.smaller_share < RARE / 2
    return Uncertain.name if is_rare and chance_of_learning(learner) > NO_HOPE else Random.name


def recommend(picks: dict[str, PickPlan], guided: bool, usual: str = Random.name) -> str:
    """Picking takes rounds and ties items to one model, so the `usual` stands unless it is beaten.

    Of picks that cannot be told apart, the first is taken.
    """
    best = usual if picks[usual].gain.value > 0 else Random.name
    for name, own in picks.items():
        supported = guided and own.chance_better >= LIKELY_BETTER
        if supported and own.gain.value >= picks[best].gain.value + LEAST_GAIN:
            best = name
    return best


def _cost_of(forecast: Forecast, strategy: Strategy, score: float, most: float) -> float:
    found = least_budget(
        lambda budget: forecast.score(strategy, budget) >= score, forecast.fixed_cost, most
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


def rare_class_in(
    experiment: Experiment, best: StrategyPlan, request: PlanRequest
) -> RareClass | None:
    key = key_class([data.labelled for data in experiment.tasks], experiment.settings)
    if key is None:
        return None
    precision = request.test_precision or TEST_PRECISION
    low, high = map(float, share_bounds(key.share, key.items))
    # The new items are a sample too, which widens the range as if the pilot were smaller.
    both = key.items * best.items / (key.items + best.items)
    fewest, most = (best.items * float(end) for end in share_bounds(key.share, both))
    is_scored = experiment.settings.metric.positive is not None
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


def _picked_pilot_notes(experiment: Experiment) -> Basis:
    note = (
        "The pilot's random items guided its picks, which can flatter a test on them. The forecast "
        "and the pilot's own score allow for that, but may still be too high where positives are "
        "few. The measured curves do not allow for it."
    )
    return Basis(modelled=(note,) if picked_share(experiment) else ())


def _notes(experiment: Experiment, recommended: str, is_endless: bool) -> Basis:
    features = "tfidf" if experiment.features == "raw" else experiment.features
    pick, warnings = experiment.settings.pick, []
    if is_endless:
        warnings.append(f"The pick {pick.name} is assumed to have an endless pool. Give --pool.")
    if not isinstance(pick, Random | Uncertain | Likely):
        warnings.append(
            f"The pick {pick.name} is forecast only by how far it takes the uncertain items, "
            "which may not be its strength. `labelplan replay` measures it on labelled items."
        )
    in_use = {pick.name, recommended} - {Random.name}
    if in_use and not experiment.learner.name.startswith(Svm().name):
        warnings.append(
            f"Items are picked by an SVM, and may do less for {experiment.learner.name} than "
            "forecast."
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


# The present score of a pilot that holds picked items.
#
# Its random items guided the picks, so testing on them is not quite fair. At first the picks are
# mostly look-alikes of the pilot's few positives, which flatters the score by a few points of F1.
# That fades as the picks come to guide each other. So the score is drawn toward one without the
# leak: that of the random items alone, carried along their curve by what the picked ones are worth.

EVEN_TRUST = 1.8  # picked items for each random one, at which the two scores weigh the same


def leak(
    forecast: Forecast, picks: PickEvidence, experiment: Experiment, workers: Workers
) -> float:
    """How much to take off the scores that were measured with the picked items in training."""
    alone = _random_items_alone(experiment, workers) if picks.picked_share else None
    if alone is None:
        return 0.0
    ratio = picks.picked_share / (1 - picks.picked_share)
    past = past_efficiency(picks, PICK_PRIORS)
    fair = _score(alone.scores, alone.evidence, 1 + ratio * past.worth)
    direct = PICK_PRIORS.direct * past.direct * picks.picked_share
    now = _score(forecast.curve, forecast.posterior.evidence, 1)
    gap = now - fair - direct * chance_of_learning(alone.evidence) * (1 - fair)
    return gap * EVEN_TRUST**2 / (EVEN_TRUST**2 + ratio**2)


def _random_items_alone(experiment: Experiment, workers: Workers) -> ScorePosterior | None:
    """None where they cannot be planned from, as when they lack a class."""
    pilot = experiment.pilot.take(experiment.pilot.items["item"][measuring_items(experiment.pilot)])
    pilot = replace(pilot, items=pilot.items.drop(columns="picked"))
    settings = experiment.settings.at_random
    settings = replace(settings, strategies=[Single()], sources=Sources(), simulation=None)
    try:
        return fit_posterior(measure(prepare(pilot, settings), replace(workers, progress=None)))
    except InputError:
        return None


def _score(curve: Scoring, evidence: Evidence, stretch: float) -> float:
    return float(curve(merged_labels(stretch * evidence.pilot_items.astype(float)))[0])
