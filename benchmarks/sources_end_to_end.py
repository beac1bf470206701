"""Spend a budget through the public functions, beside the scripts that an engineer would write.

Each split holds a quarter of a corpus out for testing, takes a pilot without gold, and leaves the
rest as the pool. `plan` chooses, `next` deals until it is done, the corpus's real labels come back,
and `merge` makes the labels. Every rival trains the same `labelplan.Classifier`, has the pilot's
majority labels too, and is scored against gold. Needs the `embeddings` extra.
"""

import argparse

import numpy as np
import pandas as pd
from common import points, print_table
from joblib import Parallel, delayed
from model_corpora import CORPORA, MODEL_PRICE, MORE_CORPORA, load, models_of, options_for
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import labelplan
from labelplan._features import build_features
from labelplan._readers import read

PILOT_ITEMS, SHARE, ROUNDS, MOST_ROUNDS = 200, 0.2, 4, 12
MOST_ITEMS = 3000  # of a corpus, drawn anew for each split
FEATURES = "tfidf+embeddings"
SCRIPTS = ["Random", "Margin", "Model alone", "Mix"]


class Split:
    def __init__(self, table, seed):
        is_model, rng = table["annotator"].str.startswith("llm:"), np.random.default_rng(seed)
        answered = table[is_model].groupby("item").size() == len(models_of(table))
        ids = rng.permutation(answered.index[answered].intersection(table["item"][~is_model]))
        ids = pd.Index(ids[:MOST_ITEMS])
        first = len(ids) // 4
        self.test, self.pilot = ids[:first], ids[first : first + PILOT_ITEMS]
        self.pool, self.seed = ids[first + PILOT_ITEMS :], seed
        items = table.drop_duplicates("item").set_index("item")
        self.text, self.gold, self.table = items["text"], items["gold"], table.drop(columns="gold")
        people = table[~is_model].sample(frac=1, random_state=seed)
        self.people = people.groupby("item")["label"].agg(list)
        self.majority = self.people.map(lambda own: max(own, key=own.count))  # ties go by lot
        self.by_people = pd.concat([self.majority[self.pilot], self.people[self.pool].str[0]])
        self.budget = SHARE * len(self.pool)

    def trained(self, labels, weights=None, features=FEATURES):
        model = labelplan.Classifier(features=features, metric="accuracy")
        return model.fit(self.text[labels.index], labels, sample_weight=weights)

    def score(self, labels, weights=None, features=FEATURES):
        model = self.trained(labels, weights, features)
        return model.score(self.text[self.test], self.gold[self.test])

    def right(self, labels):
        return np.mean(labels[self.pool] == self.gold[self.pool])

    def margin_sampling(self):
        known = self.pilot
        for turn in range(ROUNDS):
            rest = self.pool.difference(known)
            margins = self.trained(self.by_people[known]).decision_function(self.text[rest])
            gaps = abs(margins) if margins.ndim == 1 else np.diff(np.sort(margins))[:, -1]
            known = known.append(rest[np.argsort(gaps)[: int(self.budget + turn) // ROUNDS]])
        return self.by_people[known]

    def mix(self, answers):
        """People check where a regression on the features and the model's answer is least sure."""
        ids, known = self.by_people.index, np.arange(PILOT_ITEMS)
        pilot = read(pd.DataFrame({"item": ids, "text": [*self.text[ids]], "label": "x"}))
        rows = pd.Index(pilot.items["item"]).get_indexer(ids)
        said = sparse.csr_matrix(pd.get_dummies(answers[ids]).to_numpy(float))
        x = sparse.hstack([build_features(FEATURES, pilot, [rows])[0], said], "csr")
        checks = int(self.budget - MODEL_PRICE * len(self.pool))
        for turn in range(ROUNDS + 1):
            used = np.unique(x[known].indices)  # the other columns' weights would stay at 0
            fit = LogisticRegression(max_iter=1000).fit(
                x[known][:, used], self.by_people.iloc[known]
            )
            sure = fit.predict_proba(x[:, used]).max(axis=1)
            sure[known] = np.inf
            if turn < ROUNDS:
                known = np.append(known, np.argsort(sure)[: (checks + turn) // ROUNDS])
        return self.by_people.where(sure == np.inf, fit.predict(x[:, used]))

    def of_people(self):
        at_random = self.by_people[: PILOT_ITEMS + int(self.budget)]
        return {
            "Random": self.score(at_random),
            "Margin": self.score(self.margin_sampling()),
            "People label everything": self.score(self.by_people),
            **{own: self.score(at_random, features=own) for own in ("tfidf", "embeddings")},
            "Right: people": self.right(self.by_people),
        }

    def with_model(self, model, trials):
        others = self.table["annotator"].str.startswith("llm:") & (self.table["annotator"] != model)
        table = self.table[~others]
        by_model = table[table["annotator"] == model].set_index("item")
        alone, mix = by_model["label"][self.pool], self.mix(by_model["label"])
        pilot = table[table["item"].isin(self.pilot)]
        shared = {"pool": self.text[self.pool].rename_axis("item").reset_index(), "seed": self.seed}
        shared |= {"features": FEATURES, "llm": options_for(table)["llm"]}
        options = options_for(table) | shared | {"jobs": 1, "trials": trials, "metric": "accuracy"}
        plans, bought, merged = {}, {}, {}
        for goal in "model", "labels":
            plans[goal] = labelplan.plan(pilot, budget=self.budget, goal=goal, **options)
            strategy = plans[goal].recommended
            if strategy not in bought:  # a strategy buys the same for either goal
                bought[strategy] = self._spend(pilot, by_model, strategy, options)
            guessing = {"goal": goal, "metric": "accuracy"} if goal == "labels" else {}
            merged[goal] = labelplan.merge(bought[strategy], **guessing, **shared).table
        train, plan = merged["model"].set_index("item"), plans["model"]
        trained = self.trained(train["label"], train["weight"])
        ours, seen = (
            trained.score(self.text[self.test], own[self.test])
            for own in (self.gold, self.majority)
        )
        promised = plan.strategies[plan.recommended]
        return {
            "Model alone": self.score(pd.concat([self.by_people[self.pilot], alone])),
            "Mix": self.score(mix),
            "labelplan": ours,
            "Without weights": self.score(train["label"]),
            "Right: model alone": self.right(alone),
            "Right: mix": self.right(mix),
            "Right: labelplan": self.right(merged["labels"].set_index("item")["label"]),
            "In range: people's labels": promised.low <= seen <= promised.high,
            "In range: gold": promised.low <= ours <= promised.high,
            "Forecast less people's labels": promised.score - seen,
            "Width": promised.high - promised.low,
            "Chose correct": plan.recommended.startswith("correct"),
        }

    def _spend(self, pilot, by_model, strategy, options):
        files, left, turns = [pilot], self.budget, dict.fromkeys(self.text.index, 0)
        for _ in range(MOST_ROUNDS):
            if left < 1e-6:
                break
            batch = labelplan.next(files, budget=left, strategy=strategy, **options)
            if batch.done:
                break
            rows, labels = batch.table, []
            for item, annotator in zip(rows["item"], rows["annotator"], strict=True):
                own = (
                    [by_model["label"][item]] if annotator.startswith("llm:") else self.people[item]
                )
                labels.append(own[turns[item] % len(own)])
                turns[item] += not annotator.startswith("llm:")
            if "confidence" in by_model:
                stated = rows["item"].map(by_model["confidence"])
                rows = rows.assign(
                    confidence=stated.where(rows["annotator"].str.startswith("llm:"))
                )
            files.append(rows.assign(label=labels))
            left -= batch.cost
        assert left > -1e-6
        return files


def run(corpus, seed, trials):
    table = load(corpus)
    right = (table["label"] == table["gold"]).groupby(table["annotator"]).mean()[models_of(table)]
    models = list(dict.fromkeys([right.idxmax(), right.idxmin()]))
    split = Split(table[~table["annotator"].isin(set(right.index) - set(models))], seed)
    people = split.of_people()
    return [
        {"Corpus": corpus, "Model": model.removeprefix("llm:"), "Split": seed}
        | people
        | split.with_model(model, trials)
        for model in models
    ]


def report(runs):
    runs["Over mix"] = runs["labelplan"] - runs["Mix"]
    runs["Over people"] = runs["labelplan"] - runs["People label everything"]
    runs["Right: over mix"] = runs["Right: labelplan"] - runs["Right: mix"]
    pairs = runs.groupby(["Corpus", "Model"], sort=False).mean()
    pairs["Over the best script"] = pairs["labelplan"] - pairs[SCRIPTS].max(axis=1)
    pairs.loc[("Mean", ""), :] = pairs.mean()
    for columns in (
        [*SCRIPTS, "labelplan", "People label everything", "Over the best script"],
        [name for name in pairs if name.startswith("Right")],
        [*pairs.filter(regex="^(In range|Forecast|Width|Chose)"), "Without weights"],
    ):
        rows = [[*name, *map(points, own)] for name, own in pairs[columns].iterrows()]
        print_table(["Corpus", "Model", *columns], rows)
    for name in "Over mix", "Over people", "Right: over mix":
        error = runs.groupby("Split")[name].mean().sem()
        print(f"{name}: {100 * runs[name].mean():+.2f}, with a standard error of {100 * error:.2f}")
    means = runs.drop_duplicates(["Corpus", "Split"])[["tfidf", "embeddings", "Random"]].mean()
    print()
    print_table(["Random items on tfidf", "embeddings", FEATURES], [map(points, means)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--trials", type=int, default=10, help="in each plan")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    print(f"A model's label costs {MODEL_PRICE} of a person's, and the budget is {SHARE:.0%}.\n")
    calls = (
        delayed(run)(corpus, seed, options.trials)
        for seed in range(options.splits)
        for corpus in CORPORA | MORE_CORPORA
    )
    report(pd.DataFrame([row for own in Parallel(options.jobs)(calls) for row in own]))


if __name__ == "__main__":
    main()
