"""The study's open question: what should be done with disagreements in the test set?"""

import numpy as np
from common import DATA, plain_features, points, print_table, save_figure
from matplotlib.figure import Figure

import labelplan

CORPORA = ("parlasent_en", "parlasent_en_6class", "sentence_polarity", "music_genre")
WAYS = {"adjudicate": "#D55E00", "discard": "#009E73", "single": "#0072B2"}


def outcome(name, way):
    """The winner, and single's score."""
    options = {"strategies": "single,adjudicate,discard", "budgets": [0], "trials": 20}
    options["features"] = plain_features(name)
    found = labelplan.replay(DATA / name, test_labels=way, **options).strategies
    scores = {strategy: own.score_at_full_budget for strategy, own in found.items()}
    return max(scores, key=scores.get), scores["single"]


if __name__ == "__main__":
    found = {name: {way: outcome(name, way) for way in ("gold", *WAYS)} for name in CORPORA}
    print_table(
        ["Single's score (the winner)", "gold", *WAYS],
        [
            [f"`{name}`", *(f"{points(s)} ({w})" for w, s in own.values())]
            for name, own in found.items()
        ],
    )
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    axes, places = figure.add_subplot(), np.arange(len(CORPORA))
    for offset, (way, colour) in enumerate(WAYS.items(), start=-1):
        moves = [100 * (own[way][1] - own["gold"][1]) for own in found.values()]
        bars = axes.bar(places + offset / 4, moves, 1 / 4, color=colour, label=way)
        axes.bar_label(bars, fmt="{:+z.1f}", fontsize=8, padding=2)
    axes.axhline(0, color="grey", linewidth=1)
    axes.set_xticks(places, CORPORA)
    axes.set(ylabel="Score less the score on gold (points)", ymargin=0.1)
    axes.legend(title="Test labels", frameon=False)
    save_figure(figure, "test-labels")
