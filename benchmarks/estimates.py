"""How well `estimate`, `evaluate` and `plan --goal estimate` hold, by the public functions alone.

Each corpus with models' labels is repeated to at least 4,000 items. PPI++ has no finite
population correction, so it is set beside random labels that have none either. Each item
has one person's real label, or else its gold, so the true shares are known.

A run labels 100 random items, and `next` deals 300 more. Few of the real classes are
rare, so each corpus of two classes also runs with its smaller class thinned to 4%.

Run it with `uv run --with ppi-python python benchmarks/estimates.py`.
"""

import argparse
import tempfile
import warnings
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, measured_run, print_table
from joblib import Parallel, delayed
from scipy.stats import norm

import labelplan

pd.set_option("mode.string_storage", "python")  # the quicker for small tables

CORPORA = ["babe", "cebab", "d2t_errors", "gwsd_agrees", "media_bias", "nq301", "policlaim"]
CORPORA += ["politeness", "summeval"]
PILOT, DEALT, LEAST_ITEMS, THINNED, RARE = 100, 300, 4000, 0.04, 0.1
Z = norm.ppf(0.95)
MONEY = {"goal": "estimate", "label_price": 1}


def world_of(corpus, variant):
    """The items with their `truth` and a `half` to group by, and the models' answers."""
    rng = np.random.default_rng(0)
    labels = pd.read_csv(DATA / corpus / "labels.csv", dtype=str, keep_default_na=False)
    if corpus == "d2t_errors":  # whether any error was marked
        labels["label"] = np.where(labels["label"] == "[]", "clean", "faulty")
    by_model = labels["annotator"].str.startswith("llm:")
    items = labels[~by_model].sample(frac=1, random_state=0).drop_duplicates("item")
    items = items[["item", "label"]].rename(columns={"label": "truth"}).sort_values("item")
    if variant == "gold":
        gold = pd.read_csv(DATA / corpus / "items.csv", dtype=str, index_col="item")["gold"]
        items = items.assign(truth=items["item"].map(gold)).dropna()
    items["half"] = np.where(np.arange(len(items)) < len(items) / 2, "first", "second")
    if variant == "thinned":
        is_small = items["truth"] == items["truth"].value_counts().index[-1]
        kept = items[is_small].sample(
            round(THINNED / (1 - THINNED) * (~is_small).sum()), random_state=0
        )
        items = pd.concat([items[~is_small], kept])
    copies = pd.DataFrame({"copy": map(str, range(-(-LEAST_ITEMS // len(items))))})
    answers = labels[by_model & labels["item"].isin(items["item"])]
    items, answers = (own.merge(copies, how="cross") for own in (items, answers))
    items, answers = (
        own.assign(item=own["item"] + "-" + own.pop("copy")) for own in (items, answers)
    )
    if variant == "useless":
        answers = answers[answers["annotator"] == answers["annotator"].iloc[0]]
        answers = answers.assign(item=rng.permutation(answers["item"]))
    return items.set_index("item"), answers


def run(items, answers, seed, evaluates=True):
    """A row for each interval, with whether it holds the truth."""
    rng, truth = np.random.default_rng(seed), items["truth"]
    ids = rng.permutation(items.index)[:PILOT]
    files = [pd.DataFrame({"item": ids, "annotator": "person", "label": truth[ids].to_numpy()})]
    pool = answers.merge(items[["half"]], left_on="item", right_index=True)
    plan, left = labelplan.plan(files, pool=pool, budget=DEALT, **MONEY), DEALT
    while (
        left > 0
        and not (batch := labelplan.next(files, pool=pool, budget=left, seed=seed, **MONEY)).done
    ):
        files.append(batch.table.assign(label=truth[batch.table["item"]].to_numpy()))
        left -= batch.cost
    found = labelplan.estimate(files, pool=pool, by="half")
    shares = truth.value_counts(normalize=True)
    by_half = pd.crosstab(items["half"], truth, normalize="index")
    rows = []

    def add(what, name, interval, due, **more):
        holds = interval is not None and interval.low - 1e-9 <= due <= interval.high + 1e-9
        rows.append({"what": what, "class": name, "share": shares[name], "holds": holds, **more})

    for name, share in shares.items():
        own, forecast = found.shares.get(name), plan.sample.margins.get(name)
        width, rival = own.high - own.low if own else np.nan, ppi(truth, answers, name, rng)
        more = {"ppi_holds": rival[0] <= share <= rival[1], "ppi_width": rival[1] - rival[0]}
        more |= {"forecast": 2 * forecast.value if forecast else np.nan}
        add("share", name, own, share, width=width, **more)
    for gap in found.gaps:
        if gap.label:
            add(
                "gap",
                gap.label,
                gap,
                by_half[gap.label][gap.first] - by_half[gap.label][gap.second],
            )
    models = labelplan.evaluate(files, pool=pool).models if evaluates else {}
    for model, scores in models.items():
        said = answers[answers["annotator"] == model].set_index("item")["label"]
        true = truth[said.index]
        for name, own in scores.by_class.items():
            hits = ((said == name) & (true == name)).sum()
            for what, among in ("precision", said == name), ("recall", true == name):
                if (interval := getattr(own, what)) and name in shares:
                    add(what, name, interval, hits / among.sum())
    return rows


def ppi(truth, answers, name, rng):
    """PPI++ on as many random labels, from the models' mean vote."""
    from ppi_py import ppi_mean_ci

    votes = (
        (answers["label"] == name).groupby(answers["item"]).mean().reindex(truth.index).fillna(0)
    )
    labelled, rest = np.split(rng.permutation(len(truth)), [PILOT + DEALT])
    y, guess = (truth == name).to_numpy(float), votes.to_numpy()
    with warnings.catch_warnings(action="ignore"):
        return np.ravel(ppi_mean_ci(y[labelled], guess[labelled], guess[rest], alpha=0.1))


def worth(width, share, size):
    """The random labels that Wilson's interval needs for this width, over those that were used."""
    n = np.arange(10, min(size, 10_000))
    effective = n * (size - 1) / (size - n)
    widths = 2 * Z * np.sqrt(effective * share * (1 - share) + Z**2 / 4) / (effective + Z**2)
    return n[np.abs(widths - width).argmin()] / (PILOT + DEALT)


def case(corpus, variant, runs):
    items, answers = world_of(corpus, variant)
    first = zlib.crc32(f"{corpus} {variant}".encode()) // 2  # so that the cases err apart
    each = (
        run(items, answers, seed, variant in ("real", "thinned"))
        for seed in range(first, first + runs)
    )
    table = pd.DataFrame([row for rows in each for row in rows])
    if variant == "thinned":
        table = table[table["share"] < RARE]
    return table.assign(corpus=corpus, variant=variant, size=len(items))


def coverage(runs):
    cases = [(corpus, "real") for corpus in CORPORA]
    cases += [(corpus, "thinned") for corpus in CORPORA if corpus not in ("cebab", "summeval")]
    cases += [(corpus, "gold") for corpus in CORPORA if corpus != "d2t_errors"]
    cases += [(corpus, "useless") for corpus in ("gwsd_agrees", "nq301")]
    table = pd.concat(Parallel(-1)(delayed(case)(*own, runs) for own in cases))
    kind = np.where(table["share"] < RARE, "rare", "common")
    table["kind"] = np.where(table["variant"] == "useless", "common, with a useless model", kind)
    table["kind"] += np.where(table["variant"] == "gold", ", judged as gold", "")
    columns = ["share", "size", "holds", "width", "ppi_holds", "ppi_width", "forecast"]
    shares = table[table["what"] == "share"].astype(dict.fromkeys(columns, float))
    shares = shares.assign(error=(shares["forecast"] / shares["width"] - 1).abs())
    each = shares.groupby(["kind", "corpus", "variant", "class"])[[*columns, "error"]].mean()
    each["width_worth"] = list(map(worth, each["width"], each["share"], each["size"]))
    each["ppi_width_worth"] = [worth(*own, 1e12) for own in each[["ppi_width", "share"]].to_numpy()]
    print(each.round(3).to_string(), end="\n\n")
    header = [
        "Classes",
        "Shares",
        "Covered (worst)",
        "Worth",
        "PPI++ covered (worst)",
        "PPI++ worth",
    ]
    print_table(
        [*header, "Forecast width is off by"],
        [
            [
                kind,
                len(own),
                f"{own['holds'].mean():.0%} ({own['holds'].min():.0%})",
                f"{own['width_worth'].mean():.2f}",
                f"{own['ppi_holds'].mean():.0%} ({own['ppi_holds'].min():.0%})",
                f"{own['ppi_width_worth'].mean():.2f}",
                f"{own['error'].mean():.0%}",
            ]
            for kind, own in each.groupby("kind")
        ],
    )
    others = table[(table["what"] != "share") & table["variant"].isin(["real", "thinned"])]
    held = others.groupby(["what", "kind"])["holds"].mean().unstack()
    print_table(
        ["Covered", *held], [[what, *(f"{v:.0%}" for v in own)] for what, own in held.iterrows()]
    )


def clusters(runs):
    """An invented pool of 400 conversations of 25 turns, of which 16 are labelled whole."""
    held = {"with `--group`": [], "without": []}
    for seed in range(4 * runs):
        rng = np.random.default_rng(seed)
        group = np.repeat(np.arange(400), 25)
        is_unsafe = rng.random(len(group)) < rng.beta(0.3, 0.7, 400)[group]
        pool = pd.DataFrame({"item": range(len(group)), "conversation": group}).astype(str)
        pilot = pool.assign(annotator="person", label=np.where(is_unsafe, "unsafe", "safe"))[
            group < 16
        ]
        for name, options in zip(held, ({"group": "conversation"}, {}), strict=True):
            found = labelplan.estimate(pilot, pool=pool.assign(text=pool["item"]), **options)
            held[name].append(
                found.shares["unsafe"].low <= is_unsafe.mean() <= found.shares["unsafe"].high
            )
    print_table(["Strong clusters", "Covered"], [[k, f"{np.mean(v):.0%}"] for k, v in held.items()])


def size(_):
    rows, rng = [], np.random.default_rng(0)
    for n in 100_000, 1_000_000:
        truth = rng.random(n) < 0.2
        said, ids = truth ^ (rng.random(n) < 0.1), np.char.add("i", np.arange(n).astype(str))
        pool = pd.DataFrame({"item": ids, "text": np.char.add("a synthetic text called ", ids)})
        with tempfile.TemporaryDirectory() as folder:
            pilot, path = Path(folder, "pilot.csv"), Path(folder, "pool.csv")
            pool.assign(annotator="llm:m", label=np.where(said, "yes", "no")).to_csv(
                path, index=False
            )
            pool.assign(annotator="person", label=np.where(truth, "yes", "no"))[:400].to_csv(
                pilot, index=False
            )
            found = measured_run("-m", "labelplan", "estimate", pilot, "--pool", path)
            rows.append(
                [
                    f"{n:,}",
                    f"{path.stat().st_size / 1e6:.0f}",
                    f"{found.cpu:.1f}",
                    f"{found.peak_gb:.2f}",
                ]
            )
    print_table(["Rows in the pool", "File, MB", "CPU, s", "Peak GB"], rows)


def main():
    parts = {"size": size, "coverage": coverage, "clusters": clusters}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default, all")
    parser.add_argument("--runs", type=int, default=40)
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments.runs)


if __name__ == "__main__":
    main()
