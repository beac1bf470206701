"""The parts of a plan that only named sources, or labels as the goal, call for."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import bdtr, ndtri

from labelplan._core.arrays import NO_LABEL, Floats
from labelplan._core.basis import Basis
from labelplan._core.intervals import Z
from labelplan._forecast.findings import Audit, SourceComparison
from labelplan._forecast.forecast import Forecast
from labelplan._forecast.returns import target_cost
from labelplan._metrics import Predicted, Reference
from labelplan._replay.buying import ROUNDING
from labelplan._replay.experiment import Experiment
from labelplan._strategies import Strategy, is_pooled

SHOWN = 4  # of the best strategies, besides people alone, a model alone and the best correction
AUDIT_CONFIDENCE, AUDIT_POWER = 0.95, 0.8
FINEST_MARGIN = 1 / 3  # of the errors that a target allows; a finer audit would rival the job


def shortlist(forecast: Forecast, experiment: Experiment, budget: float) -> Forecast:
    """The best few, and the plain choices that a reader will set them against."""
    sources = experiment.settings.sources
    if experiment.settings.strategies is not None or not sources.further:
        return forecast
    ranked = [forecast.strategies[s] for s in forecast.central.rank(budget).order]
    corrected = [own for own in ranked if own.checker is not None]
    rivals = _by_people(ranked, sources.models), _models_alone(ranked), corrected
    kept = [*ranked[:SHOWN], *filter(is_pooled, ranked), *(own[0] for own in rivals if own)]
    return replace(forecast, strategies=[own for own in ranked if own in kept])


def compare_sources(
    everything: Forecast, experiment: Experiment, budget: float
) -> SourceComparison | None:
    sources = experiment.settings.sources
    if not sources.named:
        return None
    ranking = everything.central.rank(budget)
    ranked, score = [ranking.strategies[s] for s in ranking.order], ranking.scores[:, 0].max()
    people = _by_people(ranked, sources.models)
    costs = [target_cost(everything.central, own, score - 1e-9).cost for own in people]
    alone = next(iter(_models_alone(ranked)), None)
    model_score, baseline = _own_score(experiment, alone) if alone else (None, None)
    to_beat = max(score, baseline or 0)
    bought = everything.allocation(ranked[0], budget).answers
    used = {*np.flatnonzero(bought > 0.5), *(ranked[0].most_per_item.keys() & sources.models)}
    return SourceComparison(
        people_alone=people[0].name if people else None,
        people_alone_cost=min((cost for cost in costs if cost is not None), default=None),
        model_alone=alone.name if alone else None,
        model_score=model_score,
        model_beats_learner=bool(not everything.goal.covers_pool and (model_score or 0) > to_beat),
        free_labels={sources.members[s].name: n for s, n in everything.constraints.paid.items()},
        skipped=tuple(
            sources.members[s].name for s in (*sources.models, *sources.people) if s not in used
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
        margin=Z * math.sqrt(variance),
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


def source_notes(forecast: Forecast, experiment: Experiment) -> Basis:
    if forecast.labels is None:
        return Basis()
    sources = experiment.settings.sources
    measured = [
        f"The accuracy of each strategy's labels comes from running it on "
        f"{forecast.labels.items:,} of the pilot's items."
    ]
    modelled, assumed = [], []
    if sources.splits_people:
        modelled.append(
            "The learner's curve was measured on all people's labels together. Each strategy is "
            "placed on it by the number and accuracy of its labels."
        )
    if sources.models:
        measured.append(
            "A model's answers are its real ones, and the learner was trained on them. "
            "Its errors are taken to be systematic, so more of its labels do not average them away."
        )
        assumed.append(
            "The model is asked about the pool exactly as it was about the pilot. If gold was made "
            "from the same people's labels, it flatters them against the model."
        )
    if len(sources.people) > 1 and not sources.has_adjudicator:
        assumed.append(
            "Disputes go to another source of people, who can be wrong too. "
            "--adjudication-price adds an adjudicator who is as good as gold."
        )
    return Basis(tuple(measured), tuple(modelled), tuple(assumed))


def _by_people(ranked: list[Strategy], models: tuple[int, ...]) -> list[Strategy]:
    return [own for own in ranked if not own.most_per_item.keys() & models]


def _models_alone(ranked: list[Strategy]) -> list[Strategy]:
    return [own for own in ranked if own.trusted_model is not None and own.checker is None]


def _own_score(experiment: Experiment, alone: Strategy) -> tuple[float, float]:
    """The metric of a model's answers on the pilot's random items, and of the best constant one.

    Each is a mean over tasks.
    """
    metric, scores, baselines = experiment.settings.metric, [], []
    for data in experiment.tasks:
        assert data.by_source is not None
        answers = data.by_source.state.answer(*alone.most_per_item)
        used = data.measures & (answers != NO_LABEL)
        one_hot = np.eye(data.task.n_classes)[answers[None, used]] if metric.needs_margins else None
        reference = Reference(data.credit[used], data.task.classes)
        scores.append(metric.score(Predicted(answers[None, used], one_hot), reference))
        baselines.append(metric.baseline(reference))
    return float(np.mean(scores)), float(np.mean(baselines))
