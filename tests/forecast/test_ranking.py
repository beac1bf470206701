"""The simple rule stands until another strategy's lead is more than noise."""

import numpy as np
import pytest

from labelplan._core.sources import sources_by_group
from labelplan._forecast.ranking import Ranking, handicaps
from labelplan._strategies import Discard, Single, corrections

(CORRECT,) = corrections(sources_by_group({"a", "b"}, {"llm:m"}))


@pytest.mark.parametrize(
    ("usual", "lead", "stands"),
    [
        (Single(), 0.002, True),
        (Single(), 0.003, False),
        (CORRECT, 0.012, True),
        (CORRECT, 0.013, False),
    ],
)
def test_a_small_lead_is_a_tie(usual, lead, stands):
    strategies = [Discard(), usual]
    scores = 0.7 + np.array([[lead], [0]]) + np.array([[0, 0.02, -0.02], [0, 0, 0]])
    ranking = Ranking(strategies, scores, handicaps(strategies))
    assert (ranking.winner is usual) == stands
    assert len(ranking.too_close_to_call()) == 1
