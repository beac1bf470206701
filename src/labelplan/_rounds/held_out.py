"""The test set: random items that are labelled twice and adjudicated, and never trained on."""

from dataclasses import replace

import numpy as np
import pandas as pd

from labelplan._core.errors import InputError
from labelplan._core.money import money
from labelplan._core.pilot import Pilot
from labelplan._core.sources import ADJUDICATOR
from labelplan._forecast.findings import PlanFindings
from labelplan._jobs.job import Job
from labelplan._jobs.team import Team, wanted
from labelplan._kinds import Ordinal
from labelplan._rounds.round import TEST_SET, Round

_STREAM = 1  # so that the draw is unrelated to those of the rounds


def verdict_round(test_set: Pilot, team: Team, amount: float) -> Round:
    """A row for each open dispute in the test set, as far as the money goes."""
    items, labels, asked = test_set.items, test_set.labels, test_set.outstanding
    differing = labels.groupby("item")["label"].nunique()
    if isinstance(kind := test_set.kind, Ordinal):  # near misses need no verdict
        spans = [np.ptp(kind.places(list(own))) for _, own in labels.groupby("item")["label"]]
        differing = differing.mask(kind.tolerates(np.array(spans)), 1)
    is_open = (items["item"].map(differing) > 1) & (items["gold"] == "")
    is_open &= ~items["item"].isin(asked.loc[asked["step"] == "adjudicate", "item"])
    rows = wanted(ADJUDICATOR, items.loc[is_open, "item"].tolist(), "adjudicate")
    rows = team.within(rows.assign(test=True), amount)
    return Round(strategy=TEST_SET, rows=team.rows(rows, labels[:0]))


def set_test_aside(job: Job, plan: PlanFindings, verdicts: Round) -> tuple[Round, Job]:
    """The `verdicts` or else the test set that the plan calls for, and the job that is left.

    The dearest people who can label an item twice do, or else the two dearest sources.
    """
    if not (line := {line.name: line for line in plan.budget_lines}.get(TEST_SET)):
        return verdicts, job
    team, pool = job.team, job.candidates.items["item"].sort_values().to_numpy(object)
    if not len(pool):
        raise InputError("--test-precision draws its items at once. Give them as --pool FILE.")
    ids = np.random.default_rng([job.settings.seed, _STREAM]).permutation(pool)[: line.quantity]
    if team.can_label_twice(team.by_price[-1]):
        rows = wanted(team.by_price[-1], np.repeat(ids, 2).tolist())
    else:
        rows = pd.concat([wanted(source, ids.tolist()) for source in team.by_price[-2:]])
    dealt = Round(
        strategy=TEST_SET,
        item_price=team.prices.item_price,
        rows=team.rows(rows.assign(test=True), job.pilot.labels),
    )
    cost = dealt.cost(job.pilot.answered)
    if cost > min(plan.budget, job.round_budget or np.inf) - team.prices.setup_cost:
        raise InputError(
            f"The test set is dealt at once, and takes {money(cost)}. Raise --test-precision, "
            "or the money for this round."
        )
    reserve = max(line.cost - cost, 0)
    return replace(dealt, reserve=reserve), job.less(cost, reserve, set(ids))
