"""The formulas, against independent solutions, and their coverage by simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq, minimize
from statsmodels.stats.proportion import proportion_confint

from labelplan._core.intervals import Z, stratified_bounds
from labelplan._core.pilot import Pilot, Reading
from labelplan._core.sampling import Draw, draw_in
from labelplan._estimates.design import Design
from labelplan._estimates.population import population_of
from labelplan._estimates.strata import Strata, allocate_sample, strata_of


@pytest.mark.parametrize(("hits", "n"), [(0, 50), (1, 50), (17, 40), (400, 400)])
def test_one_stratum_gives_wilsons_interval(hits, n):
    found = stratified_bounds(np.ones(1), np.array([hits / n]), np.array([n]), Z)
    assert found == pytest.approx(proportion_confint(hits, n, 0.1, "wilson"), abs=1e-7)


@pytest.mark.parametrize("parts", [(0.7, 0.2, 0.1), (0.9, 0.1, -1.0)])
def test_several_strata_and_gaps_match_a_direct_solution(parts):
    parts, hits, n = np.array(parts), np.array([3, 12, 20]), np.array([80, 30, 25])

    def score(total):
        """Rao's statistic at the likeliest shares that give this total."""
        fit = minimize(
            lambda r: -(hits * np.log(r) + (n - hits) * np.log(1 - r)).sum(),
            hits / n,
            method="SLSQP",
            bounds=[(1e-6, 1 - 1e-6)] * 3,
            constraints={"type": "eq", "fun": lambda r: parts @ r - total},
            tol=1e-13,
        ).x
        return (parts @ (hits / n) - total) ** 2 / np.sum(parts**2 * fit * (1 - fit) / n) - Z**2

    value = parts @ (hits / n)
    reach = 0.15 if value < 0 else 0.1
    direct = brentq(score, value - reach, value), brentq(score, value, value + 0.25)
    assert stratified_bounds(parts, hits / n, n, Z) == pytest.approx(direct, abs=1e-5)


def test_labels_go_where_size_and_doubt_are_greatest_and_two_go_everywhere():
    sizes, have = np.array([9000.0, 900, 100]), np.array([90.0, 9, 1])
    hits, room = np.array([[0.0], [4], [1]]), np.array([8910.0, 891, 5])
    counts = allocate_sample(sizes, have, hits, room, 300)
    share = (hits[:, 0] + 1) / (have + 2)
    pull = sizes * np.sqrt(share * (1 - share))
    assert counts.sum() == 300 and counts[2] == 5
    assert (counts + have)[0] / (counts + have)[1] == pytest.approx(pull[0] / pull[1], rel=0.02)
    assert allocate_sample(sizes, have, hits, room, 6).tolist() == [2, 2, 2]


def drawn(truth, said, rng, rounds):
    """A random pilot, and then a stratified sample for each of `rounds`, by a column of `said`."""
    ids = pd.Series([f"i{n}" for n in range(len(truth))])
    is_labelled, marks = np.zeros(len(truth), bool), np.full(len(truth), "", object)
    is_labelled[rng.choice(len(truth), 60, replace=False)] = True
    for number, (by, counts) in enumerate(rounds, 1):
        for stratum, count in enumerate(counts):
            frame = np.flatnonzero((said[by] == stratum) & ~is_labelled)
            own = rng.permutation(frame)[:count]
            is_labelled[own] = True
            marks[own] = str(Draw(number, stratum + 1, 2, len(own), len(frame)))
    items = pd.DataFrame({"item": ids, "task": "", "text": "", "gold": "", "draw": marks})
    labels = pd.concat(
        pd.DataFrame({"item": ids, "annotator": name, "label": own.astype(str)})[kept]
        for name, own, kept in (("ana", truth, is_labelled), ("llm:m", said[0], ids != ""))
    )
    pilot = Pilot(items.assign(picked=marks != ""), labels.reset_index(drop=True), Reading((), ""))
    return population_of(pilot, 0)


@pytest.mark.parametrize("rounds", [[(0, (40, 60))], [(1, (30, 300)), (0, (60, 20))]])
def test_any_strata_give_unbiased_shares_whatever_was_drawn_from(rounds):
    rng = np.random.default_rng(0)
    truth = (rng.random(1000) < 0.15).astype(int)
    said = truth ^ (rng.random((2, 1000)) < 0.1)
    found = []
    for _ in range(60):
        population = drawn(truth, said, rng, rounds)
        column = population.classes.index("1")
        each = (Design.of(population, own(population)) for own in (strata_of, Strata.whole))
        found.append([vars(own.means(population.values, 0.9)[column]).values() for own in each])
    value, low, high = np.array([[[*own] for own in pair] for pair in found]).T
    assert value.mean(axis=1) == pytest.approx(truth.mean(), abs=0.009)
    assert ((low <= truth.mean()) & (truth.mean() <= high)).mean(axis=1).min() > 0.8
    assert (high - low)[0].mean() < (high - low)[1].mean()


def test_within_the_strata_that_were_drawn_from_every_label_weighs_alike():
    rng = np.random.default_rng(0)
    truth = (rng.random(1000) < 0.3).astype(int)
    population = drawn(truth, truth[None], rng, [(0, (10, 90))])
    assert population.weights(truth[population.rows]) == pytest.approx(1)


def test_a_chance_keeps_the_form_that_users_files_hold():
    written = "sample 1 stratum 2 of 4 chance 40 in 1250"
    assert draw_in(written) == Draw(1, 2, 4, 40, 1250) and str(draw_in(written)) == written
