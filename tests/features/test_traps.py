"""Invented pilots whose right score is known."""

from pathlib import Path

import pytest

import labelplan

TRAPS = Path(__file__).with_name("traps")


@pytest.mark.parametrize(
    ("name", "least", "most"),
    [
        ("hindi.csv", 0.95, 1),  # the words that decide differ in their vowel signs
        ("reposts.csv", 0.35, 0.65),  # the labels are random, and each text is posted four times
    ],
)
def test_the_forecast_is_near_the_known_score(name, least, most):
    plan = labelplan.plan(TRAPS / name, budget=100, strategies="single", trials=10, jobs=1)
    assert least <= plan.strategies["single"].score <= most
