"""A synthetic world with a crowd, an expert and a model whose errors are systematic."""

import numpy as np
import pandas as pd
from support import synthetic_table

PRICES = {"source": {"crowd": 1, "expert": 6}, "llm": {"llm:m": 0.02}}


class World:
    """The model calls c1 "c0" in a share `habit` of its items, and is otherwise nearly right."""

    def __init__(self, pilot=150, pool=450, crowd=0.7, expert=0.95, habit=0.6, seed=0):
        rng = np.random.default_rng(seed)
        items = synthetic_table(pilot + pool, annotators=1, seed=seed)[["item", "text", "gold"]]
        truth = items["gold"].str[1].astype(int).to_numpy()

        def right_with(chance):
            wrong = (truth + rng.integers(1, 3, len(truth))) % 3
            return np.where(rng.random(len(truth)) < chance, truth, wrong)

        answers = {f"crowd:w{n}": right_with(crowd) for n in range(3)}
        answers["expert:1"] = right_with(expert)
        answers["llm:m"] = np.where(
            (truth == 1) & (rng.random(len(truth)) < habit), 0, right_with(0.97)
        )
        each = [
            items.assign(annotator=who, label=[f"c{c}" for c in own])
            for who, own in answers.items()
        ]
        self.table = pd.concat(each, ignore_index=True)
        self.gold = items.set_index("item")["gold"]
        self.pool = items[pilot:][["item", "text"]]
        self.pilot = self.table[~self.table["item"].isin(self.pool["item"])]

    def labels_on_pool(self, *who):
        rows = self.table[self.table["annotator"].isin(who)]
        return rows[rows["item"].isin(self.pool["item"])].drop(columns="gold")

    def filled(self, batch):
        """The batch with each row's label. A placeholder's number says which worker it is."""
        who = batch.table["annotator"].replace(r"crowd:anyone-(\d)", r"crowd:w\1", regex=True)
        known = self.table.set_index(["item", "annotator"])["label"]
        keys = zip(batch.table["item"], who.replace("crowd:w3", "crowd:w0"), strict=True)
        return batch.table.assign(label=[known[key] for key in keys])

    def right_on_pool(self, merged):
        labels = merged.table.set_index("item")["label"]
        return np.mean(labels[self.pool["item"]] == self.gold[self.pool["item"]])
