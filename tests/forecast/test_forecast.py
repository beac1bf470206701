"""The forecast's judgement, on evidence built by hand so that the right answer is known."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from forecast_support import ADJUDICATE, SINGLE, evidence_of, priced
from scipy.integrate import quad
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from labelplan._core.intervals import interval
from labelplan._forecast.allocation import TrainingSet
from labelplan._forecast.curve import fading_sum, measured_rate, strength
from labelplan._forecast.posterior import fit_posterior
from labelplan._forecast.priors import PRIORS
from labelplan._forecast.ranking import Ranking
from labelplan._forecast.returns import cheapest_close, pool_is_limit, returns_at, risk_of
from labelplan._forecast.separation import SEPARATIONS, best_scores
from labelplan._forecast.signal import learns, rank_sums, signal_of
from labelplan._kinds import Classes
from labelplan._metrics import Reference, make_metric


def score_at(evidence, doublings, name="single", priors=PRIORS):
    """The central forecast and its interval."""
    items = evidence.train_items * 2.0**doublings
    return interval(fit_posterior(evidence, priors).scores(TrainingSet(items, {name: items})))


def lead_at(evidence, doublings):
    own, single = (score_at(evidence, doublings, name)[0] for name in ("adjudicate", "single"))
    return strength(own) - strength(single)


def ranking_with_gap(mean, spread):
    """Single leads by a normal gap, in draws at its quantiles. Draw 0 is central."""
    gaps = mean + spread * np.append(0, norm.ppf((np.arange(4000) + 0.5) / 4000))
    return Ranking([SINGLE, ADJUDICATE], np.array([0.7 + 0 * gaps, 0.7 - gaps]))


@pytest.mark.parametrize(("spreads", "close"), [(1.6, ("adjudicate",)), (1.7, ())])
def test_a_call_is_close_when_the_gaps_interval_reaches_zero(spreads, close):
    assert ranking_with_gap(0.01 * spreads, 0.01).too_close_to_call() == close


def test_the_chance_of_being_best_is_that_of_a_positive_gap():
    assert ranking_with_gap(0.01, 0.01).chances() == pytest.approx(norm.cdf([1, -1]), abs=1e-3)


def test_losses_are_those_of_a_normal_gap():
    risk = risk_of(priced(evidence_of()), ranking_with_gap(0.01, 0.02), 2000)
    assert risk.expected_loss == pytest.approx(0.02 * norm.pdf(0.5) - 0.01 * norm.sf(0.5), rel=0.01)
    assert risk.worst_loss == pytest.approx(0.02 * norm.ppf(0.95) - 0.01, rel=0.01)


def test_the_gain_from_doubling_is_the_difference_of_two_forecasts():
    evidence = evidence_of(lead=0)
    gain = returns_at(priced(evidence, from_scratch=True), 1600).gain_from_doubling
    assert gain.value == pytest.approx(score_at(evidence, 3)[0] - score_at(evidence, 2)[0])
    assert 0 <= gain.low < gain.value < gain.high


def test_the_central_forecast_follows_its_equation():
    evidence, own = evidence_of(lead=0), PRIORS.sparse
    evidence = replace(evidence, rates=dict.fromkeys(evidence.names, evidence.rates["single"]))
    assert measured_rate(evidence)[0] == pytest.approx(0.13)
    rate = own.carry * 0.7**PRIORS.label_power * 0.13  # labels are 70% of the way above chance
    rate *= np.sqrt(min(own.typical_rate / 0.13, 1))
    added = quad(lambda d: rate * own.retention**d, 0, 3)[0]
    assert score_at(evidence, 3)[0] == pytest.approx(norm.cdf((0.8 + added) / 2), abs=0.002)


@pytest.mark.parametrize("features", ["sparse", "dense", "tabular"])
def test_each_doubling_adds_less_separation_than_the_last(features):
    curve = fit_posterior(evidence_of(features=features)).central.curve
    gained = curve.gained(np.arange(4.0))[0]
    reached = np.interp(0.8, SEPARATIONS, curve.by_separation) + gained
    steps = np.diff(np.interp(reached, curve.by_separation, SEPARATIONS))
    assert steps[2] / steps[1] == pytest.approx(PRIORS.of(features).retention, abs=0.005)
    assert steps[2] / steps[1] < 0.97
    assert fading_sum(0.8, np.array(3.0)) == pytest.approx(quad(lambda d: 0.8**d, 0, 3)[0])


def test_on_tables_noisy_labels_catch_up_with_clean_ones():
    evidence = evidence_of(lead=0.1, features="tabular")
    fade = (PRIORS.tabular.fade + 1) / 2  # the pilot's lead is level, which counts for half
    assert lead_at(evidence, 4) / lead_at(evidence, 0) == pytest.approx(fade**4, abs=0.02)


@pytest.mark.parametrize("lead", [-0.05, 0.0, 0.1])
def test_a_lead_that_is_measured_precisely_overrules_the_prior(lead):
    assert lead_at(evidence_of(lead=lead), 0) == pytest.approx(lead, abs=0.005)


def test_a_lead_that_is_lost_in_noise_stays_near_the_prior():
    leads = [lead_at(evidence_of(lead=lead, noise=0.2), 0) for lead in (-0.05, 0.1)]
    assert 0 < leads[1] - leads[0] < 0.02


def test_the_rise_follows_the_pilots_own():
    flat, usual, steep = (
        score_at(evidence_of(rate=rate, lead=0), 3)[0] - norm.cdf(0.4) for rate in (0, 0.13, 0.3)
    )
    assert flat < 0.005 < 0.05 < usual < steep / 1.3


def test_without_signal_the_forecast_is_flat_but_admits_a_rise():
    evidence = evidence_of(separation=0, rate=0, lead=0, noise=0.05)
    assert not learns(evidence)
    (now, _, high_now), (later, _, high_later) = (score_at(evidence, d) for d in (0, 4))
    assert later == pytest.approx(now) == pytest.approx(0.5)
    assert high_later > high_now
    assert learns(evidence_of())
    assert signal_of(evidence_of()).auc == pytest.approx(norm.cdf(0.8 / np.sqrt(2)))


def test_no_forecast_passes_the_ceiling():
    free, capped = (evidence_of(rate=0.3, ceiling=ceiling) for ceiling in (1, 0.72))
    assert score_at(free, 6)[0] > 0.8
    assert 0.71 < score_at(capped, 6)[0] <= score_at(capped, 6, "adjudicate")[0] <= 0.72


def test_a_score_that_lags_its_ranking_catches_up_unless_it_is_accuracy():
    evidence = evidence_of(lead=0)
    lagging = replace(evidence, scores=evidence.scores - 0.1)
    plain, weighed = (score_at(replace(lagging, balanced=flag), 2) for flag in (False, True))
    assert weighed[0] > plain[0] + 0.005
    assert weighed[2] - weighed[1] > plain[2] - plain[1]


def test_what_small_test_sets_add_is_taken_off_and_doubted():
    plain, flattered = (score_at(evidence_of(flattery=own), 0) for own in (0.0, 0.1))
    assert flattered[0] == pytest.approx(plain[0] - 0.1)
    assert flattered[2] - flattered[1] > 0.15 > plain[2] - plain[1]


def test_few_positives_widen_the_range_even_if_every_trial_agrees():
    many = evidence_of(balanced=True)
    few = replace(many, rank_sums=many.rank_sums / 12.5)  # 20 items of the rarer class
    (_, low, high), (_, few_low, few_high) = score_at(many, 0), score_at(few, 0)
    assert few_high - few_low > 0.15 > 0.03 > high - low


def test_the_cheapest_close_plan_is_half_a_point_behind():
    forecast = priced(evidence_of(lead=0), from_scratch=True)
    close, best = cheapest_close(forecast, 4000, None), forecast.scores(SINGLE, 4000)[0]
    assert forecast.scores(SINGLE, close.cost - 1)[0] < best - 0.005 <= close.score
    assert (close.strategy, close.items, close.saves) == ("single", close.cost, 4000 - close.cost)
    assert cheapest_close(forecast, 4000, target=best - 0.001).score >= best - 0.001


def test_the_cheapest_close_plan_may_be_another_strategys():
    forecast = priced(evidence_of(lead=0.004, features="dense"), from_scratch=True, pool=2000.0)
    assert forecast.rank(9000).winner is SINGLE  # the lead is only a tie
    forecast = replace(forecast, favours_simple=False)
    assert forecast.rank(9000).winner is ADJUDICATE
    assert cheapest_close(forecast, 9000, None).strategy == "single"
    assert [pool_is_limit(forecast, SINGLE, budget) for budget in (1500, 2000, 9000)] == [0, 0, 1]


def test_rank_sums_give_the_auc_and_the_variance_over_every_permutation():
    rng = np.random.default_rng(1)
    margins, labels = rng.integers(4, size=(6, 3)).astype(float), np.eye(3)[[0, 0, 0, 1, 1, 2]]
    one = rank_sums(margins[:, :1], labels[:, :1])
    assert (1 + one.statistic / one.perfect) / 2 == pytest.approx(
        roc_auc_score(labels[:, 0], margins[:, 0])
    )
    dealt = [rank_sums(margins, np.array(own)).statistic for own in itertools.permutations(labels)]
    assert rank_sums(margins, labels).variance == pytest.approx(np.var(dealt))


@pytest.mark.parametrize("share", [0.5, 0.1])
def test_scores_by_separation_match_the_binormal_formulas(share):
    labels = np.eye(2)[(np.arange(100) < 100 * share).astype(int)]
    reference, apart = Reference(labels, ("a", "b")), SEPARATIONS[1:]
    accuracy, balanced = (
        best_scores(make_metric(name), Classes(), reference, 20_000)
        for name in ("accuracy", "balanced-accuracy")
    )
    cut = np.log((1 - share) / share) / apart  # Bayes' threshold, from midway between the classes
    best = (1 - share) * norm.cdf(apart / 2 + cut) + share * norm.cdf(apart / 2 - cut)
    assert accuracy == pytest.approx(np.append(1 - share, best), abs=0.012)
    assert balanced == pytest.approx(norm.cdf(SEPARATIONS / 2), abs=0.012)
