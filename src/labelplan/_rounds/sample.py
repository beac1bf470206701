"""The rows of a sample for an estimate, each marked with its chance of being drawn."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from labelplan._core.basis import Basis
from labelplan._core.errors import InputError
from labelplan._core.pilot import stacked
from labelplan._core.prices import money
from labelplan._core.sampling import Draw
from labelplan._core.wording import points
from labelplan._estimates.population import Population
from labelplan._estimates.strata import Strata
from labelplan._forecast.margins import (
    Sampling,
    Survey,
    best_sampling,
    can_judge,
    labels_to_buy,
    samplings,
)
from labelplan._jobs.job import Job, placeholders
from labelplan._jobs.team import wanted
from labelplan._replay.buying import ROUNDING
from labelplan._rounds.round import Expected, Proposal, Round
from labelplan._rounds.rows import MAX_ROWS, owed_by_people

GROWTH = 3  # a round adds at most this many times the sample, as each allocation rests on the last
FIRST_ROUND = 100  # labels, unless a third of them all is more
_STREAM = 2  # so that the draw is unrelated to the test set's


def sample_round(job: Job, survey: Survey) -> Proposal:
    """A model's answers first, where they pay, and then people's on a part of the sample."""
    team, request, prices = job.team, job.request, job.team.prices
    request.check_has_aim()
    options = samplings(survey, team.sources, prices)
    if job.strategy is not None and job.strategy not in options:
        raise InputError(f"For this estimate, --strategy can be one of: {', '.join(options)}.")
    sampling = options[str(job.strategy)] if job.strategy else best_sampling(options, request)
    is_waiting = request.margin is not None and len(owed_by_people(job.pilot)) > 0
    in_all = 0 if is_waiting else labels_to_buy(sampling, request)
    budget = request.budget or sampling.cost(in_all) + _trial_cost(job, survey) * bool(in_all)
    now = (min(budget, job.round_budget or math.inf) - prices.setup_cost) * (1 + ROUNDING)

    table, unnamed = _wanted(job, sampling, in_all, now)
    collects = ~table["item"].duplicated() & ~table["item"].isin(job.pilot.answered)
    answers = np.eye(len(prices.sources))[table["source"].to_numpy(int)]
    costs = prices.cost(collects.to_numpy(bool), answers)
    rows = team.rows(table[costs.cumsum() <= now], job.pilot.labels)
    if len(rows) > MAX_ROWS:
        raise InputError(f"A batch holds at most {MAX_ROWS:,} labels. Add a --round-budget.")
    dealt = Round(strategy=sampling.name, rows=rows, item_price=prices.item_price)
    dealt = replace(dealt, setup_cost=prices.setup_cost * bool(rows))
    reserve = max(min(sampling.cost(in_all), budget) - dealt.cost(job.pilot.answered), 0)
    by_people = sum(row.source == prices.sources[survey.source].name for row in rows)
    can_forecast = by_people and survey.population.n_drawn
    dealt = replace(
        dealt,
        reserve=round(reserve, 9) if reserve * (1 + ROUNDING) >= sampling.each_cost else 0.0,
        reasons=(_why(job, sampling, in_all, is_waiting),),
        forecast=Expected(*vars(sampling.margin(by_people)).values()) if can_forecast else None,
    )
    keep = "Keep the picked column when the labels come back: it holds each item's chance."
    warning = "No unlabelled items were given, so put random ones in place of the placeholder ids."
    basis = Basis(
        measured=(keep,) * bool(by_people),
        modelled=dealt.reasons,
        warnings=(warning,) * (unnamed is not None and bool(rows)),
    )
    return Proposal(dealt, job.basis + basis, budget=budget, placeholders=unnamed)


def _wanted(
    job: Job, sampling: Sampling, in_all: int, now: float
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The rows, in an order that may be cut short, and any items that have yet to be named."""
    survey, population = sampling.survey, sampling.survey.population
    ids = population.items["item"]
    if sampling.model is not None and in_all:
        if not population.is_listed:
            raise InputError("A model needs the items themselves. Give them as --pool FILE.")
        return wanted(sampling.model, sorted(ids[survey.unanswered[sampling.model]])), None
    untried = [own for own in survey.unanswered if not can_judge(survey, job.team.sources, own)]
    # A model that cannot be judged yet labels the whole sample, old and new.
    trials = [
        wanted(model, sorted(ids[survey.unanswered[model] & population.is_sampled]))
        for model in (untried if in_all else ())
    ]
    left = now - _trial_cost(job, survey)
    n = min(in_all, int(max(left, 0) / (sampling.each_cost + sum(map(job.team.price, untried)))))
    if untried and population.n_drawn >= FIRST_ROUND and any(map(len, trials)):
        n = 0
    elif untried or job.request.margin or len(population.pilot.model_labels):
        n = min(n, max(GROWTH * population.n_drawn, in_all // GROWTH, FIRST_ROUND))
    if not survey.on_offer.any():
        unnamed = placeholders(job.pilot, n)
        return wanted(survey.source, unnamed["item"].tolist()), unnamed
    if n < len(sampling.strata):  # a sample is of no use until every stratum has a label
        sampling = replace(sampling, strata=Strata.whole(population))
    table = _drawn(sampling, n, job.settings.seed)
    for model in untried:
        own = table["item"][table["item"].isin(ids[survey.unanswered[model]])]
        trials.append(wanted(model, own.tolist()))
    return stacked(table, *trials), None


def _trial_cost(job: Job, survey: Survey) -> float:
    return sum(
        job.team.price(model) * np.sum(lacking & survey.population.is_sampled)
        for model, lacking in survey.unanswered.items()
        if not can_judge(survey, job.team.sources, model)
    )


def _drawn(sampling: Sampling, n: int, seed: int) -> pd.DataFrame:
    survey, strata, population = sampling.survey, sampling.strata, sampling.survey.population
    ids = population.items["item"][survey.on_offer].sort_values()
    rng = np.random.default_rng([seed, _STREAM, len(ids)])
    rows, counts = rng.permutation(ids.index.to_numpy()), sampling.counts(n)
    stratum = pd.Series(strata.of_item[rows])
    rows = rows[(stratum.groupby(stratum).cumcount() < counts[stratum]).to_numpy()]
    table = wanted(survey.source, ids[rng.permutation(rows)].tolist())
    is_untouched = not population.draws and "picked" not in population.items
    if len(strata) == 1 and is_untouched:  # then these are random items like any others
        return table
    number, earlier = _sample_so_far(population, strata, sampling.tally[1])
    among = earlier + np.bincount(stratum, minlength=len(strata))
    place = np.cumsum(among > 0)
    marks = [
        str(Draw(number, *map(int, (at, place[-1], drawn, size))))
        for at, drawn, size in zip(place, earlier + counts, among, strict=True)
    ]
    of_item = pd.Series(strata.of_item[rows], population.items["item"].iloc[rows].to_numpy())
    return table.assign(picked=[marks[of_item[item]] for item in table["item"]])


def _sample_so_far(
    population: Population, strata: Strata, room: np.ndarray
) -> tuple[int, np.ndarray]:
    """The sample that this round adds to, and its items in each stratum. New strata begin one."""
    last = max((draw.sample for draw in population.draws.values()), default=0)
    own = {row: draw for row, draw in population.draws.items() if draw.sample == last}
    earlier = np.bincount(strata.of_item[list(own)], minlength=len(strata))
    among = earlier + room
    place = np.cumsum(among > 0)
    is_same = all(
        (place[at], place[-1], among[at]) == (draw.stratum, draw.strata, draw.among)
        for at, draw in zip(strata.of_item[list(own)], own.values(), strict=True)
    )
    return (last, earlier) if own and is_same else (last + 1, 0 * earlier)


def _why(job: Job, sampling: Sampling, in_all: int, is_waiting: bool) -> str:
    now, margin = float(sampling.survey.margins_now().max()), job.request.margin
    if in_all:
        return (
            f"Under {sampling.name}, {in_all:,} more labels from people should narrow the margin "
            f"to {points(sampling.margin(in_all).value)} points, "
            f"for {money(sampling.cost(in_all))}."
        )
    if is_waiting:
        return "Rows of an earlier batch are still blank. Have them labelled, or delete them."
    why = "there are no more items" if not sampling.survey.room else "the money buys no more"
    why = "that is narrow enough" if margin is not None and now <= margin else why
    return f"The margin is {points(now)} points, and {why}."
