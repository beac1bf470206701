"""The back-test's results, as the tables of docs/forecast.md."""

from common import print_table

from backtest.corpora import STUDY

RISE = 0.02  # above the floor, at the largest budget: a curve that rises
FLAT = 0.05  # the same, up to which a corpus counts as hard and flat
POINTS = {  # heading: column and format
    "Regret": ("regret", ".2f"),
    "Regret of always single": ("single regret", ".2f"),
    "Score error": ("error", ".1f"),
    "Bias": ("bias", "+z.1f"),
    "Width": ("width", ".1f"),
}
BRIEF = ("Regret", "Score error", "Bias")
RULES = {
    "labelplan": "",
    "the winner inside the pilot": "inside ",
    "a power law for each strategy": "power ",
}


def report(results):
    real = results.query("condition == 'whole'")
    both = real.query("metric in ('accuracy', 'macro-f1')")
    far = results.query("size == 500 and multiple >= 4")
    main = both.query("size == 500 and multiple >= 4")
    _rules(main)
    show(
        "500 items, 4 times and beyond",
        [
            ("accuracy and macro-F1", main),
            *far.query("condition == 'whole'").groupby("metric", sort=False),
            *far.query("condition != 'whole'").groupby("condition", sort=False),
            ("first release's corpora, 4 times", main.query("first_release and multiple == 4")),
        ],
        POINTS,
    )
    show("Corpus", main.groupby("corpus"))
    by_size = both.groupby(["size", "multiple"])
    show("Pilot, budget", [(f"{n:,}, {m} times", own) for (n, m), own in by_size])
    small = both[~both["corpus"].isin(main["corpus"])]
    show("Corpus too small for 4 times 500", small.groupby("corpus"))
    rare = real.query("metric == 'f1'")
    by_corpus = rare.groupby(["corpus", "size"])
    show(
        "F1 of a rare class", [("all", rare), *((f"{c}, {n:,}", own) for (c, n), own in by_corpus)]
    )
    _fixed_rules(results)
    voting = far.query("condition == 'with selective and votes'")
    show("With selective and votes", voting.groupby("corpus"))
    print("Gaps covered:", _rate(main, "gaps covered", "gaps"))
    print("Gaps covered under f1:CLASS:", _rate(rare, "gaps covered", "gaps"))
    print("Clear winners that were truly best:", _rate(main, "clear and right", "clear"))
    print("Leads over 2 points called clear:", _rate(main, "wide leads called", "wide leads"), "\n")
    _learns(results)


def _points(rows, column, form):
    return format(100 * rows[column].mean(), form)


def _rate(rows, counted, among):
    total = rows[among].sum()
    return f"{rows[counted].sum() / total:.0%} of {total:,}" if total else "-"


def show(title, groups, headings=BRIEF):
    rows = [
        [
            name,
            own["pilot"].nunique(),
            *(_points(own, *POINTS[heading]) for heading in headings),
            _rate(own, "scores covered", "scores"),
        ]
        for name, own in groups
    ]
    print_table([title, "Pilots", *headings, "Scores covered"], rows)


def _rules(main):
    rows = [
        [name, _points(main, f"{own}regret", ".2f"), _points(main, f"{own}error", ".1f")]
        for name, own in RULES.items()
    ]
    rows.append(["always single", _points(main, "single regret", ".2f"), "-"])
    print_table(["Rule", "Regret", "Score error"], rows)


def _with_rise(results):
    """With how far each case's curve ends above its floor, on average over its pilots."""
    furthest = results["multiple"] == results.groupby("pilot")["multiple"].transform("max")
    keys = ["corpus", "metric", "condition"]
    return results.join(results[furthest].groupby(keys)["over_floor"].mean().rename("rise"), keys)


def _fixed_rules(results):
    real = _with_rise(results).query("condition != 'shuffled'")
    columns = ["regret", *(f"{name} regret" for name in STUDY)]
    groups = real.groupby(real["rise"].map(lambda rise: "rising" if rise > FLAT else "flat"))
    rows = [
        [name, own["pilot"].nunique(), *(_points(own, column, ".2f") for column in columns)]
        for name, own in groups
    ]
    print_table(["Curves", "Pilots", "Regret", *(f"Always {name}" for name in STUDY)], rows)


def _learns(results):
    pilots = _with_rise(results).drop_duplicates("pilot").eval(f"rises = rise > {RISE}")
    real = pilots.query("condition == 'whole'")
    groups = [
        ("shuffled", pilots.query("condition == 'shuffled'")),
        *((f"{n:,} items, curve rises", own) for n, own in real.query("rises").groupby("size")),
        ("500 items, curve stays by its floor", real.query("not rises and size == 500")),
    ]
    rows = [[name, f"{own['learns'].sum()} of {len(own)}"] for name, own in groups]
    print_table(["Pilots", "`learns` is true"], rows)
