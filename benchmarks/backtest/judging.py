"""How the forecaster, and simpler rules, fare against the truth."""

import numpy as np

from backtest.cases import budget_for, prices_at
from backtest.corpora import STUDY
from backtest.fitting import allocations_of, forecast
from labelplan._forecast.evidence import SIZES
from labelplan._forecast.posterior import DRAWS, interval
from labelplan._forecast.pricing import Ranking
from labelplan._strategies import make_strategy


def judge(case, priors):
    """A row for each question put to the case, among the study's strategies and among all."""
    allocations, rows = allocations_of(case), []
    for key, scores in forecast(case, allocations, priors, DRAWS).items():
        for among, count in ("study", len(STUDY)), ("all", len(case.strategies)):
            gold, seen = case.truth[key][:, :count]
            strategies = [make_strategy(name) for name in case.strategies[: len(scores[:count])]]
            rows.append(
                {
                    **{name: getattr(case, name) for name in ("corpus", "size", "condition")},
                    **dict(zip(("from_scratch", "multiple", "item_price"), key, strict=True)),
                    "among": among,
                    **_forecaster(Ranking(strategies, scores[:count]), gold, seen),
                    **_simpler_rules(case, key, len(strategies), gold, seen),
                }
            )
    return rows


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
        "covered": np.mean((low <= seen[:n]) & (seen[:n] <= high)),
        "width": (high - low).mean(),
        "gap covered": np.mean([g[1] <= true <= g[2] for g, true in gaps]) if gaps else np.nan,
        "gap width": np.mean([g[2] - g[1] for g, _ in gaps]) if gaps else np.nan,
        "clear and right": float(gold[best] == first) if clear else np.nan,
        "clear when over 2": float(clear) if first - second > 0.02 else np.nan,
    }


def _simpler_rules(case, key, count, gold, seen):
    evidence, (from_scratch, multiple, item_price) = case.evidence, key
    prices, sizes = prices_at(item_price), SIZES * evidence.train_items.mean()
    inside, power = [], []
    for name in case.strategies[:count]:
        curve, rates = (
            evidence.scores[:, evidence.names.index(name)].mean(axis=0),
            evidence.mean_rates(name),
        )
        unit = prices.item_cost(labels=rates.labels, adjudications=rates.adjudications)
        inside.append(np.interp(sizes[-1] * prices.item_cost() / unit, sizes, curve))
        # error = a * items^b, on the larger sizes
        line = np.polyfit(np.log(sizes[2:]), np.log(np.maximum(1 - curve[2:], 1e-3)), 1)
        bought = budget_for(case.task_size, multiple, item_price, from_scratch) / unit
        items = bought + (not from_scratch) * case.task_size / rates.kept
        power.append(1 - np.exp(np.polyval(line, np.log(items))))
    return {
        "single regret": gold.max() - gold[0],
        "inside regret": gold.max() - gold[np.argmax(inside)],
        "inside error": np.abs(inside - seen[: len(inside)]).mean(),
        "power regret": gold.max() - gold[np.argmax(power)],
        "power error": np.abs(power - seen[: len(power)]).mean(),
    }
