"""The test set: random items that are labelled twice and adjudicated, and never trained on."""

import numpy as np
import pandas as pd

from labelplan._batch.candidates import item_table
from labelplan._features import text_groups
from labelplan._kinds import Ordinal
from labelplan._project.project import Project
from labelplan._project.team import Team, rows_for

_STREAM = 1  # so that the draw is unrelated to those of the rounds


def new_test_rows(project: Project, team: Team, count: int, seed: int) -> pd.DataFrame:
    """The dearest people who can label an item twice do, or else the two dearest sources."""
    pool = item_table(project.pool)["item"].sort_values().to_numpy(object)
    ids = np.random.default_rng([seed, _STREAM]).permutation(pool)[:count]
    best, labels = team.crews[-1], project.everything.labels
    if best.can_label_twice:
        return rows_for(best, np.repeat(ids, 2).tolist(), labels, "new").assign(test=True)
    parts = [rows_for(crew, ids.tolist(), labels, "new") for crew in team.crews[-2:]]
    return pd.concat(parts, ignore_index=True).assign(test=True)


def verdict_rows(project: Project, team: Team, money: float) -> pd.DataFrame:
    """A row for each open dispute in the test set, as far as the money goes."""
    items, labels, work = project.test_set.items, project.test_set.labels, project.work
    differing = labels.groupby("item")["label"].nunique()
    if isinstance(kind := project.test_set.kind, Ordinal):  # near misses need no verdict
        spans = [np.ptp(kind.places(list(own))) for _, own in labels.groupby("item")["label"]]
        differing = differing.mask(kind.tolerates(np.array(spans)), 1)
    judged = work.loc[(work["step"] == "adjudicate") & ~project.by_excluded(work), "item"]
    is_open = (items["item"].map(differing) > 1) & ~items["item"].isin(judged)
    rows = rows_for(team.adjudicator, items.loc[is_open, "item"].tolist(), labels[:0], "adjudicate")
    return rows[rows["price"].cumsum() <= money].assign(test=True)


def copies_of_test_items(project: Project) -> set[str]:
    """Other items that nearly repeat one, and would flatter a model trained on them."""
    if not project.test_ids:
        return set()
    ids, groups = project.everything.items["item"], text_groups(project.everything)
    is_test = ids.isin(project.test_ids).to_numpy()
    return set(ids[np.isin(groups, groups[is_test]) & ~is_test])
