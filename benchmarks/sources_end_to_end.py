"""Spend a budget through the public functions alone, and score the result with scikit-learn.

Each split holds a quarter of a corpus out for testing, takes a pilot with gold, and leaves the rest
as the pool. `plan` chooses, `next` deals until it is done, the corpus's real labels come back, and
`merge` makes the labels. People alone and the model alone are worked out here, without labelplan.
"""

import argparse

import numpy as np
import pandas as pd
from common import points, print_table
from model_corpora import CORPORA, MODEL_PRICE, load, models_of, options_for
from sklearn.svm import LinearSVC

import labelplan
from labelplan._features import build_features
from labelplan._readers import read

PILOT_ITEMS, SHARE = 200, 0.2
PEOPLE_SHARES = np.array([0.05, 0.2, 0.35, 0.5, 0.75, 1.0])
MOST_ROUNDS = 12
LABEL_PAIRS = (
    ("policlaim", "llm:zephyr-7b"),
    ("cebab", "llm:mistral-7b-v0.3"),
    ("media_bias", "llm:gpt-4-turbo"),
)


class Split:
    def __init__(self, table, vectors, model, seed):
        rng = np.random.default_rng(seed)
        is_model = table["annotator"].str.startswith("llm:")
        self.table, self.vectors, self.model = (
            table[~is_model | (table["annotator"] == model)],
            vectors,
            model,
        )
        self.items = table.drop_duplicates("item").set_index("item")
        ids = rng.permutation(self.items.index.to_numpy())
        self.test, self.pilot, self.pool = np.split(ids, np.cumsum([len(ids) // 4, PILOT_ITEMS]))
        people = table[~is_model].sample(frac=1, random_state=seed)
        self.people = people.groupby("item")["label"].agg(list)
        self.by_model = table[table["annotator"] == model].set_index("item")["label"]
        self.gold = self.items["gold"]

    def trained_on(self, labels):
        learner = LinearSVC().fit(self.vectors.loc[labels.index], labels)
        return learner.score(self.vectors.loc[self.test], self.gold[self.test])

    def people_alone(self, share):
        bought = self.people[self.pool[: int(share * len(self.pool))]].str[0]
        return self.trained_on(pd.concat([self.gold[self.pilot], bought]))

    def model_alone(self):
        return self.trained_on(pd.concat([self.gold[self.pilot], self.by_model[self.pool]]))

    def spend(self, goal, trials):
        """The merged labels, and the strategy that bought them."""
        files = [self.table[self.table["item"].isin(self.pilot)]]
        pool = self.items.loc[self.pool, ["text"]].reset_index()
        shared = {"pool": pool, "features": "embeddings", "goal": goal}
        options = {**options_for(self.table), **shared, "jobs": 1, "trials": trials}
        options["adjudicator_accuracy"] = 1  # its verdicts are read from gold
        left, turns = SHARE * len(pool), pd.Series(0, self.items.index)
        strategy = labelplan.plan(files, budget=left, **options).recommended
        for _ in range(MOST_ROUNDS):
            if (
                left < 1e-6
                or (batch := labelplan.next(files, budget=left, strategy=strategy, **options)).done
            ):
                break
            files.append(batch.table.assign(label=[*self._answers(batch.table, turns)]))
            left -= batch.cost
        assert left > -1e-6
        merged = labelplan.merge(files, llm=options["llm"], **shared)
        return merged.table.set_index("item")["label"], strategy

    def _answers(self, rows, turns):
        for item, annotator, step in zip(
            rows["item"], rows["annotator"], rows["step"], strict=True
        ):
            if annotator == self.model:
                yield self.by_model[item]
            elif step == "adjudicate":
                yield self.gold[item]
            else:
                yield self.people[item][turns[item]]
                turns[item] += 1


def corpus_with_vectors(corpus):
    table = load(corpus)
    pilot = read(table)
    (matrix,) = build_features("embeddings", pilot, [np.arange(len(pilot.items))])
    return table, pd.DataFrame(matrix, pilot.items["item"])


def for_a_model(splits, trials):
    rows, means = [], []
    for corpus in CORPORA:
        table, vectors = corpus_with_vectors(corpus)
        models = models_of(table)
        each = [Split(table, vectors, models[0], seed) for seed in range(splits)]
        curve = np.mean([[own.people_alone(s) for s in PEOPLE_SHARES] for own in each], axis=0)
        for model in models:
            each = [Split(table, vectors, model, seed) for seed in range(splits)]
            ours = np.mean([own.trained_on(own.spend("model", trials)[0]) for own in each])
            people, alone = (
                np.interp(SHARE, PEOPLE_SHARES, curve),
                np.mean([own.model_alone() for own in each]),
            )
            means.append([people, alone, ours, ours - people, ours - max(people, alone)])
            cost = (
                np.interp(ours, np.maximum.accumulate(curve), PEOPLE_SHARES, right=np.inf) / SHARE
            )
            pay = f"{cost:.1f} times" if np.isfinite(cost) else f"over {1 / SHARE:.0f} times"
            rows.append([corpus, model.removeprefix("llm:"), *map(points, means[-1]), pay])
    rows.append(["Mean", "", *map(points, np.mean(means, axis=0)), ""])
    header = ["People alone", "Model alone", "labelplan", "Over people", "Over the better"]
    print_table(["Corpus", "Model", *header, "People must pay"], rows)


def for_labels(splits, trials):
    rows = []
    for corpus, model in LABEL_PAIRS:
        table, vectors = corpus_with_vectors(corpus)
        right = []
        for own in (Split(table, vectors, model, seed) for seed in range(splits)):
            delivered = own.by_model, own.spend("labels", trials)[0]
            right.append([np.mean(one[own.pool] == own.gold[own.pool]) for one in delivered])
        rows.append([corpus, model.removeprefix("llm:"), *map(points, np.mean(right, axis=0))])
    print_table(["Corpus", "Model", "Right: the model alone", "Right: labelplan"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--trials", type=int, default=10, help="in each plan")
    parser.add_argument("--goal", choices=["model", "labels"], help="default: both")
    options = parser.parse_args()
    print(f"A model's label costs {MODEL_PRICE} of a person's, and the budget is {SHARE:.0%}.\n")
    for goal, run in ("model", for_a_model), ("labels", for_labels):
        if options.goal in (None, goal):
            run(options.splits, options.trials)


if __name__ == "__main__":
    main()
