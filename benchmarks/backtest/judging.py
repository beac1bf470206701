"""How the forecaster, and simpler rules, fare against the truth."""

import numpy as np

from backtest.corpora import FIRST_CORPORA, STUDY
from labelplan._core.intervals import interval
from labelplan._forecast.evidence import SIZES
from labelplan._forecast.posterior import DRAWS
from labelplan._forecast.ranking import Ranking, handicaps
from labelplan._forecast.signal import learns


def judge(forecaster, priors):
    """A row for each question put to the case."""
    case, strategies, rows = forecaster.case, forecaster.strategies, []
    about = _about(forecaster)
    forecasts = forecaster.scores(case.truth, priors, DRAWS)
    for (question, (gold, seen)), scores in zip(case.truth.items(), forecasts, strict=True):
        rows.append(
            {
                **about,
                **question._asdict(),
                "over_floor": seen[0] - case.evidence.floor,
                **_forecaster(Ranking(strategies, scores, handicaps(strategies)), gold, seen),
                **_simpler_rules(case, strategies, question, gold, seen),
            }
        )
    return rows


def _about(forecaster):
    use, case = forecaster.use, forecaster.case
    first = use.corpus.name in [corpus.name for corpus in FIRST_CORPORA]
    return {
        "corpus": use.corpus.name
        + f" ({use.corpus.features})" * ("embeddings" in use.corpus.features),
        "metric": use.metric.partition(":")[0],
        "condition": use.condition,
        "first_release": first and use.metric == "accuracy",
        "size": case.size,
        "pilot": id(case),
        "learns": learns(case.evidence),
    }


def _forecaster(ranking, gold, seen):
    """Regret is against gold. Scores are judged as the pilot scores them, which may lack gold."""
    best, n = ranking.order[0], len(ranking.scores)
    central, low, high = np.array([interval(own) for own in ranking.scores]).T
    gaps = [(ranking.behind(s), seen[best] - seen[s]) for s in range(n) if s != best]
    clear = n > 1 and not ranking.too_close_to_call()
    second, first = np.sort(gold)[-2:]
    return {
        "regret": first - gold[best],
        "error": np.abs(central - seen[:n]).mean(),
        "bias": (central - seen[:n]).mean(),
        "width": (high - low).mean(),
        "scores": n,
        "scores covered": np.sum((low <= seen[:n]) & (seen[:n] <= high)),
        "gaps": len(gaps),
        "gaps covered": sum(gap[1] <= true <= gap[2] for gap, true in gaps),
        "clear": clear,
        "clear and right": clear and gold[best] == first,
        "wide leads": first - second > 0.02,
        "wide leads called": first - second > 0.02 and clear,
    }


def _simpler_rules(case, strategies, question, gold, seen):
    evidence, prices = case.evidence, question.prices
    sizes, inside, power = SIZES * evidence.train_items.sum(), [], []
    for strategy in strategies:
        curve = evidence.scores[:, evidence.names.index(strategy.name)].mean(axis=0)
        rates = evidence.rates[strategy.name]
        unit = prices.cost(1, rates.answers)
        inside.append(np.interp(sizes[-1] * (1 + question.item_price) / unit, sizes, curve))
        # error = a * items^b, on the larger sizes
        line = np.polyfit(np.log(sizes[2:]), np.log(np.maximum(1 - curve[2:], 1e-3)), 1)
        from_pilot = (not question.from_scratch) * case.size / rates.kept
        items = question.budget(case.size) / unit + from_pilot
        power.append(1 - np.exp(np.polyval(line, np.log(items))))
    by_name = dict(zip((own.name for own in strategies), gold, strict=False))
    return {
        # Where the pilot cannot assess a strategy, its rule falls back on single.
        **{f"{name} regret": gold.max() - by_name.get(name, gold[0]) for name in STUDY},
        "inside regret": gold.max() - gold[np.argmax(inside)],
        "inside error": np.abs(inside - seen[: len(inside)]).mean(),
        "power regret": gold.max() - gold[np.argmax(power)],
        "power error": np.abs(power - seen[: len(power)]).mean(),
    }
