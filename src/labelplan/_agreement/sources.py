"""Each source's record, as a reader can check it: against gold, or else against other people."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pandas as pd

from labelplan._agreement.findings import (
    AgreementFindings,
    MissedClass,
    OverusedClass,
    SourceAgreement,
)
from labelplan._core.arrays import Floats, Ints
from labelplan._core.content import named_groups
from labelplan._core.intervals import design_effect, share_bounds
from labelplan._core.pilot import Pilot
from labelplan._core.sampling import measured_part
from labelplan._core.sources import PEOPLE, Source, Sources
from labelplan._kinds import Kind

MIN_GOLD_ITEMS = 20
LEAST_EXCESS = 0.02  # of a class's share, to be worth a mention
CLEAR = 2.5  # standard errors, since every class of every source is looked at
MOST_CLASSES = 3


def source_table(
    pilot: Pilot, sources: Sources, prices: Mapping[str, float], agreement: AgreementFindings
) -> tuple[SourceAgreement, ...]:
    if agreement.spans:  # two lists of spans are seldom equal, so accuracy would say nothing
        return ()
    pilot, gold_is_fair = measured_part(pilot), agreement.gold_sample == "fair"
    gold = pilot.items.loc[pilot.items["gold"] != "", ["item", "gold"]]
    gold = gold.rename(columns={"gold": "label"}).assign(annotator="")
    items, found = pilot.items[["item", "task"]].assign(group=named_groups(pilot.items)), []
    members = list(sources.named)
    if members and not sources.splits_people:
        members.insert(0, Source(PEOPLE, tuple(pilot.labels["annotator"].unique())))
    for member in members:
        labels = pilot.model_labels if member.is_model else pilot.labels
        own = labels.loc[
            labels["annotator"].isin(member.annotators), ["item", "annotator", "label"]
        ]
        by_gold = gold_is_fair and gold["item"].isin(own["item"]).sum() >= MIN_GOLD_ITEMS
        pairs = _pairs(own, gold if by_gold else pilot.labels)
        pairs = pairs.merge(items, on="item")
        against = "gold" if by_gold else "other people"
        price = prices.get(member.name) if member.for_sale else None
        found.append(_record(member, len(own), pairs, against, price, pilot.kind))
    return tuple(found)


def _pairs(own: pd.DataFrame, judges: pd.DataFrame) -> pd.DataFrame:
    """How often each class was given beside each judge's, weighted so that an item counts once."""
    keys = ["item", "label"]
    given, judged = (t.groupby(keys).size().rename("n").reset_index() for t in (own, judges))
    pairs = given.merge(judged, on="item", suffixes=("", "_judge"))
    pairs["weight"] = pairs["n"] * pairs["n_judge"]
    if own["annotator"].isin(judges["annotator"]).any():  # nobody is scored against themselves
        pairs["weight"] -= pairs["n"] * (pairs["label"] == pairs["label_judge"])
    pairs = pairs[pairs["weight"] > 0]
    return pairs.assign(weight=pairs["weight"] / pairs.groupby("item")["weight"].transform("sum"))


def _record(
    member: Source, labels: int, pairs: pd.DataFrame, against: str, price: float | None, kind: Kind
) -> SourceAgreement:
    right = (
        (pairs["weight"] * (pairs["label"] == pairs["label_judge"])).groupby(pairs["item"]).sum()
    )
    groups = pairs.groupby("item")["group"].first().to_numpy()
    accuracy, low, high = _wilson(right.to_numpy(), groups) if len(right) else (None, None, None)
    constant = pairs.groupby(["task", "label_judge"])["weight"].sum().groupby("task").max()
    return SourceAgreement(
        source=member.name,
        is_model=member.is_model,
        annotators=len(member.annotators),
        labels=labels,
        items_judged=len(right),
        against=against,
        accuracy=accuracy,
        low=low,
        high=high,
        overused=_overused(pairs, len(right)),
        price=price,
        baseline=float(constant.sum()) / len(right) if len(right) else None,
        missed=_missed(pairs, kind),
    )


def _missed(pairs: pd.DataFrame, kind: Kind) -> MissedClass | None:
    """By the top of each recall's interval, so that one stray item does not hide a real gap."""
    answers = pairs.groupby(["task", "label_judge", "label"], as_index=False)["weight"].sum()
    tallies: dict[tuple[str, str], Floats] = defaultdict(lambda: np.zeros(2))
    for task, due, given, weight in answers.itertuples(index=False):
        for name in kind.named_in(due):
            tallies[task, name] += weight, weight * (name in kind.named_in(given))
    each = (MissedClass(*key, *own.round(6).tolist()) for key, own in tallies.items())
    return min(
        (own for own in each if own.found < own.items),
        key=lambda own: float(share_bounds(own.found / own.items, own.items)[1]),
        default=None,
    )


def _wilson(right: Floats, groups: Ints) -> tuple[float, float, float]:
    """Wilson's (1927) interval, on the effective number of labels (Kish 1965)."""
    mean, n = float(right.mean()), float(len(right))
    if right.var() > 0:
        n *= mean * (1 - mean) / (right.var() * design_effect(right - mean, groups))
    low, high = np.clip(share_bounds(mean, n), 0, 1).tolist()
    return mean, low, high


def _overused(pairs: pd.DataFrame, n_items: int) -> tuple[OverusedClass, ...]:
    given, due = (pairs.groupby(["item", key])["weight"].sum() for key in ("label", "label_judge"))
    excess = given.sub(due.rename_axis(["item", "label"]), fill_value=0).groupby("label")
    mean, error = excess.sum() / n_items, np.sqrt(excess.agg(lambda own: own @ own)) / n_items
    clear = mean[(mean >= LEAST_EXCESS) & (mean > CLEAR * error)].nlargest(MOST_CLASSES)
    shares = given.groupby("label").sum() / n_items
    return tuple(
        OverusedClass(str(name), float(shares[name]), float(shares[name] - extra))
        for name, extra in zip(clear.index, clear, strict=True)
    )
