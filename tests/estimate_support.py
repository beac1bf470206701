"""An invented pool with a model's answers, and a person who knows each item's class."""

import numpy as np
import pandas as pd

import labelplan

MONEY = {"goal": "estimate", "label_price": 1}


class World:
    """The first `pilot` items are the random pilot. System b is unsafe twice as often as a."""

    def __init__(self, items=2000, share=0.2, accuracy=0.92, pilot=100, seed=0):
        rng = np.random.default_rng(seed)
        system = rng.choice(["a", "b"], items)
        is_unsafe = rng.random(items) < share * np.where(system == "a", 2 / 3, 4 / 3)
        ids = [f"i{n}" for n in range(items)]
        self.items = pd.DataFrame(
            {"item": ids, "text": [f"reply {n}" for n in ids], "system": system}
        )
        self.truth = pd.Series(np.where(is_unsafe, "unsafe", "safe"), ids)
        said = np.where(is_unsafe ^ (rng.random(items) > accuracy), "unsafe", "safe")
        self.pool = self.items.assign(annotator="llm:m", label=said)
        self.pilot = self.answered(self.items[:pilot].assign(annotator="ana"))
        self.share = is_unsafe.mean()

    def answered(self, rows):
        by_model = self.pool.set_index("item")["label"][rows["item"]].to_numpy()
        by_person = self.truth[rows["item"]].to_numpy()
        return rows.assign(label=np.where(rows["annotator"] == "llm:m", by_model, by_person))

    def sample(self, files=None, budget=None, **options):
        """The files once `next` is done, and the money spent."""
        files, spent = list(files or [self.pilot]), 0
        options = {"pool": self.pool, "assign": "ana", **MONEY, **options}
        while budget is None or spent < budget - 1e-6:
            batch = labelplan.next(files, budget=budget and budget - spent, **options)
            if batch.done:
                break
            files.append(self.answered(batch.table))
            spent += batch.cost
        return files, spent


def margin(found, name="unsafe"):
    return (found.shares[name].high - found.shares[name].low) / 2
