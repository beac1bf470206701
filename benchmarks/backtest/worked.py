"""One forecast, step by step, for docs/forecast.md."""

import numpy as np
from common import points, print_table

from backtest.cases import Question
from labelplan._core.intervals import interval
from labelplan._forecast.curve import fading_sum, measured_rate
from labelplan._forecast.posterior import DRAWS, fit_posterior
from labelplan._forecast.priors import PRIORS
from labelplan._forecast.separation import SEPARATIONS
from labelplan._forecast.signal import signal_of, standard_score

QUESTION = Question(from_scratch=True, multiple=4, item_price=0)


def show_worked(forecaster):
    """For `single`, which the question takes to 4 times the pilot's items."""
    case, evidence = forecaster.case, forecaster.case.evidence
    curve, items = fit_posterior(evidence, draws=0).curve, QUESTION.multiple * case.size
    doublings = np.log2(items / evidence.train_items.sum())
    now, rate = curve.separation.item(), curve.rate.item()
    later = now + rate * fading_sum(curve.retention.item(), doublings)
    scores = np.interp([now, later], SEPARATIONS, evidence.by_separation)
    forecast = interval(forecaster.scores([QUESTION], PRIORS, DRAWS)[0][0])
    steps = {
        "Floor": points(evidence.floor),
        "Score of `single` in the pilot, s": points(evidence.scores[:, 0, -1].mean()),
        "AUC": f"{signal_of(evidence).auc:.3f}",
        "Standard errors above chance": f"{standard_score(evidence):.1f}",
        "Separation, x": f"{now:.2f}",
        "Separation added by a doubling in the pilot": f"{measured_rate(evidence)[0]:.3f}",
        "Single labels that are right": points(evidence.rates["single"].accuracy),
        "Rate beyond the pilot": f"{rate:.3f}",
        f"Doublings to {items:,} items, d": f"{doublings:.2f}",
        "Separation there, x(d)": f"{later:.2f}",
        "S(x) and S(x(d))": " and ".join(map(points, scores)),
        "Forecast": "{} ({} to {})".format(*map(points, forecast)),
        "True score": points(case.truth[QUESTION][1, 0]),
    }
    print_table([f"The first pilot of {forecaster.use.corpus.name}", "Value"], steps.items())
