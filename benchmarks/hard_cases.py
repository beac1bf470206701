"""Beigman and Klebanov's claim: when do hard cases and bias make discarding pay?"""

import numpy as np
from common import DATA, print_table, save_figure
from matplotlib.figure import Figure

import labelplan

SHARES = (0, 0.2, 0.4, 0.6, 0.8)
BIASES = {0.25: "#0072B2", 0.5: "#009E73", 0.75: "#E69F00", 1: "#D55E00"}
LEANS = {"Annotators lean alike": False, "They lean opposite ways": True}


def discard_lead(share, bias, opposed):
    """Discard less single at equal cost, in points. One annotator gives all single labels."""
    hard = {"simulate_hard": share, "simulate_bias": bias, "simulate_opposed": opposed}
    options = {"simulate": 1, "keep_order": True, "budgets": [0], **(hard if share else {})}
    found = labelplan.replay(
        DATA / "sentence_polarity", features="tfidf", strategies="single,discard", **options
    )
    return -100 * found.comparisons["discard"].gap_at_full_budget.value


if __name__ == "__main__":
    figure, rows = Figure(figsize=(8, 3.2), layout="constrained"), {bias: [] for bias in BIASES}
    for axes, (title, opposed) in zip(
        figure.subplots(1, 2, sharey=True), LEANS.items(), strict=True
    ):
        for bias, colour in BIASES.items():
            rows[bias].append([discard_lead(share, bias, opposed) for share in SHARES])
            axes.plot(SHARES, rows[bias][-1], color=colour, marker="o", label=f"bias {bias}")
        axes.axhline(0, color="grey", linewidth=1)
        axes.set(title=title, xlabel="Share of hard cases", ylabel="Discard's lead (points)")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right", frameon=False)
    print_table(
        ["Bias (alike / opposite)", *(f"{share:.0%} hard" for share in SHARES)],
        [
            [bias, *(f"{a:+z.1f} / {b:+z.1f}" for a, b in np.transpose(own))]
            for bias, own in rows.items()
        ],
    )
    save_figure(figure, "hard-cases")
