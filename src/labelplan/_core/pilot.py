"""The pilot, which every reader yields and every later step takes, with models' labels apart."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from labelplan._core.arrays import Floats
from labelplan._core.errors import InputError
from labelplan._core.names import MODEL_PREFIX, class_key, model_annotator
from labelplan._kinds import UNSTATED, Classes, Kind, Spans


@dataclass(frozen=True)
class Reading:
    """What was read, so that the user can check it."""

    sources: tuple[str, ...]  # file names without their folders, or "DataFrame"
    format: str
    columns: Mapping[str, str] = field(default_factory=dict)  # role -> column or question chosen
    kept: int = 0  # people's labels
    dropped: Mapping[str, int] = field(default_factory=dict)  # reason -> rows
    warnings: tuple[str, ...] = ()
    median_seconds: float | None = None  # for one label, where the export has timings
    median_reward: float | None = None  # for one label, where the export has rewards
    # class -> what annotators were shown, where that differs
    class_texts: Mapping[str, str] = field(default_factory=dict)


BLANK_FIELDS: dict[str, Any] = {"task": "", "target_start": -1, "target_end": -1}  # of an item
_EMPTY = BLANK_FIELDS | {"picked": False}  # any other cell is ""


def _no_labels() -> pd.DataFrame:
    return pd.DataFrame(columns=["item", "annotator", "label"], dtype=str)


def _nothing_outstanding() -> pd.DataFrame:
    return pd.DataFrame(columns=["item", "annotator", "step"], dtype=str)


@dataclass(frozen=True, eq=False)
class Pilot:
    """Items and their labels, in file order.

    `items` has a row for each item, labelled or not, on a RangeIndex. Its text columns are `item`
    (unique), `task`, `text` and `gold`, each "" where there is none; `target_start` and
    `target_end` are character offsets, -1 where there is none.

    `text` is all of the item's content, and may pack several texts: see content.py. The user's
    other columns follow as text, each named `item:NAME`, and "" where a file lacks them. Under
    `--group NAME` there is a column `group:NAME` too, which is "" for an item in no group.

    `labels` has the text columns `item`, `annotator` and `label`: at most one row for an item and
    an annotator, and no empty cell.

    Four columns are there only if the input gives them. `items["picked"]` is True for an item
    that a batch did not draw at random, and is there only if there is one. If it was drawn from a
    stratum, `items["draw"]` holds the `Draw` as text, and is "" otherwise. `labels["step"]` says
    why a batch asked for a label (`new`, `recheck`), and is "" for the others.
    `labels["confidence"]` is the annotator's own, a float that is NaN where there is none.

    A model's labels are those of annotators named `llm:NAME`. Readers leave them in `labels`, and
    `models_apart` moves them to `model_labels`, which may also cover a pool's items.

    `outstanding` has the text columns `item`, `annotator` and `step`: a row for each answer that a
    batch asked for and that no source gives yet. Its items are in `items`.

    `numbers` has a row for each row of `items`, NaN in empty cells.
    """

    items: pd.DataFrame
    labels: pd.DataFrame
    reading: Reading
    numbers: Floats | None = None
    outstanding: pd.DataFrame = field(default_factory=_nothing_outstanding)
    model_labels: pd.DataFrame = field(default_factory=_no_labels)
    kind: Kind = UNSTATED

    @property
    def answered(self) -> set[str]:
        """The items that a person or a model has labelled."""
        return {*self.labels["item"].tolist(), *self.model_labels["item"].tolist()}

    @property
    def texts(self) -> dict[str, str]:
        """By item."""
        return dict(zip(self.items["item"], self.items["text"], strict=True))

    @property
    def distinct_answers(self) -> list[str]:
        """Those of `labels` and of gold, sorted."""
        return sorted({*self.labels["label"].unique(), *self.items["gold"].unique()} - {""})

    def take(self, ids: "Collection[str] | pd.Series[str]") -> Self:
        """These items alone, with their `labels`. A model's may be for a pool, and all stay."""
        kept = self.items["item"].isin(ids).to_numpy()
        return replace(
            self,
            items=self.items[kept].reset_index(drop=True),
            labels=self.labels[self.labels["item"].isin(ids)].reset_index(drop=True),
            numbers=None if self.numbers is None else self.numbers[kept],
        )


def stacked(*tables: pd.DataFrame, ignore_index: bool = True) -> pd.DataFrame:
    """One under another. Empty ones are left out, or they would change the columns' types."""
    return pd.concat([own for own in tables if len(own)] or tables[:1], ignore_index=ignore_index)


def joined_items(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """A row for each item of two tables, with the first value given. One may have only ids."""
    empty = {name: _EMPTY.get(name, "") for name in (*first, *second)}
    first, second = (
        own.assign(**{name: blank for name, blank in empty.items() if name not in own})
        for own in (first, second)
    )
    place = pd.Index(second["item"]).get_indexer(pd.Index(first["item"]))
    for name, blank in empty.items():
        lacking = (place >= 0) & (first[name] == blank).to_numpy()
        first.loc[lacking, name] = second[name].to_numpy()[place[lacking]]
    return stacked(first, second[~np.isin(np.arange(len(second)), place)])


def as_unlabelled(items: pd.DataFrame) -> pd.DataFrame:
    """A pool's items without what people's labels have left on them, as those are not used."""
    return items.assign(gold="").drop(columns=["picked", "draw"], errors="ignore")


def with_warning(pilot: Pilot, warning: str) -> Pilot:
    reading = replace(pilot.reading, warnings=(*pilot.reading.warnings, warning))
    return replace(pilot, reading=reading)


def as_kind(pilot: Pilot, kind: Kind) -> Pilot:
    """People's labels and gold are encoded and checked, so a model's must be apart by now."""
    items, labels = pilot.items, pilot.labels
    if isinstance(kind, Classes):
        return replace(pilot, kind=kind)
    encoded = {"": ""} | {label: kind.encode(label) for label in pilot.distinct_answers}
    items = items.assign(gold=items["gold"].map(encoded).astype(str))
    labels = labels.assign(label=labels["label"].map(encoded).astype(str))
    tasks = labels["item"].map(items.set_index("item")["task"])
    given = labels["label"].groupby(tasks).unique()
    for task, gold in items.groupby("task")["gold"].unique().items():
        if answers := sorted({*given.get(task, ()), *gold} - {""}):
            kind.check(answers)
    return replace(pilot, items=items, labels=labels, kind=kind)


def classes_in_use(pilot: Pilot) -> tuple[str, ...]:
    """What an annotator of the pilot chooses from."""
    return pilot.kind.classes_of(pilot.distinct_answers)


def fewest_classes(kind: Kind) -> int:
    """One type of span is a choice already, since a word may be left unmarked."""
    return 1 if isinstance(kind, Spans) else 2


def check_enough_classes(classes: Collection[str], kind: Kind) -> None:
    if len(classes) < fewest_classes(kind) or not all(name.strip() for name in classes):
        if isinstance(kind, Spans):
            raise InputError("Name the types of span, as in --classes person,place.")
        raise InputError("Name two or more classes, as in --classes positive,neutral,negative.")


COLUMNS = ["item", "annotator", "label"]
GOLD_ANNOTATOR = "gold"
UNUSED_IN_POOL = (
    "The pool holds {:,} labels that are not a model's, and they were not used. If they are, name "
    "the model with --llm. If not, list the file after the pilot too."
)


def is_model(rows: pd.DataFrame) -> "pd.Series[bool]":
    names = rows["annotator"]
    return names.isin([name for name in names.unique() if str(name).startswith(MODEL_PREFIX)])


def models_apart(pilot: Pilot, declared: Collection[str] = ()) -> Pilot:
    """Move models' labels to `model_labels`. An annotator `declared` a model becomes `llm:NAME`.

    Where models gave every label and none is declared, they stand as the annotators.
    """
    labels = named_as_models(pilot.labels, declared)
    by_model = is_model(labels)
    if not by_model.any():
        return pilot
    if by_model.all() and not declared:
        return with_warning(
            pilot,
            "Every label is a model's, so the models stand as the annotators. Figures about "
            "annotators say nothing of people, and a second answer from a model is not to be had.",
        )
    people = labels[~by_model].reset_index(drop=True)
    if people.empty:
        pilot, people = _gold_as_labels(pilot)
    return with_model_labels(replace(pilot, labels=people), labels[by_model])


def with_pool_labels(pilot: Pilot, pool: Pilot, declared: Collection[str] = ()) -> Pilot:
    """The pilot with the labels that models have given the pool, which are paid for."""
    labels = named_as_models(pool.labels, declared)
    by_model = is_model(labels)
    if unused := int((~by_model & ~labels["item"].isin(pilot.labels["item"])).sum()):
        pilot = with_warning(pilot, UNUSED_IN_POOL.format(unused))
    return with_model_labels(pilot, labels[by_model]) if by_model.any() else pilot


def with_model_labels(pilot: Pilot, more: pd.DataFrame) -> Pilot:
    """Add labels, spelled as people spell them. A class that no person gave cannot be judged."""
    spelled = more["label"].map(_spellings(pilot, set(more["label"].unique())))
    if spelled.isna().any():
        strays = more.loc[spelled.isna(), "label"].value_counts()
        pilot = with_warning(
            pilot,
            f'{strays.sum():,} labels from a model are of a class that no person gave, such as "'
            f'{strays.index[0]}", and count as no answer. Spell the classes alike, or have '
            "people label some of those items.",
        )
    more = more.filter([*COLUMNS, "confidence"]).assign(label=spelled)[spelled.notna()]
    joined = stacked(pilot.model_labels, more)
    return replace(pilot, model_labels=joined.drop_duplicates(["item", "annotator"]))


def _spellings(pilot: Pilot, labels: Collection[str]) -> dict[str, str | None]:
    given = pilot.distinct_answers
    if isinstance(pilot.kind, Spans):  # a type that nobody gave spoils no other span in the answer
        types = {class_key(name): name for name in pilot.kind.classes_of(given)}
        return {
            own: pilot.kind.renamed(own, lambda name: types.get(class_key(name), name))
            for own in labels
        }
    by_key = {class_key(name): name for name in given}
    found = {own: by_key.get(class_key(own)) for own in labels}
    if isinstance(pilot.kind, Classes):
        return found
    return {own: known or pilot.kind.among(own, given) for own, known in found.items()}


def keeping_models(pilot: Pilot, priced: Collection[str]) -> Pilot:
    """The pilot less the labels of models that have no price, with a warning that says so."""
    annotator = pilot.model_labels["annotator"]
    unused = ~annotator.isin(priced)
    if not unused.any():
        return pilot
    counts = annotator[unused].value_counts().sort_index()
    whose = ", ".join(f'{count:,} from "{name}"' for name, count in counts.items())
    return with_warning(
        replace(pilot, model_labels=pilot.model_labels[~unused]),
        f"A model's labels were set aside ({whose}), as they are not a person's. To plan with "
        f"them, give the price of one, as in --llm {counts.index[0]}=0.001, and a --pool.",
    )


def named_as_models(labels: pd.DataFrame, declared: Collection[str]) -> pd.DataFrame:
    keys = {name.casefold() for name in declared}
    names = {
        own: model_annotator(own) for own in labels["annotator"].unique() if own.casefold() in keys
    }
    return labels.replace({"annotator": names}) if names else labels


def _gold_as_labels(pilot: Pilot) -> tuple[Pilot, pd.DataFrame]:
    judged = pilot.items[pilot.items["gold"] != ""]
    if judged.empty:
        raise InputError(
            "The only labels are a model's, and nothing shows how good they are. "
            "Have people label about 200 of the same items, and list both files."
        )
    labels = judged[["item"]].assign(annotator=GOLD_ANNOTATOR, label=judged["gold"])
    warning = (
        "The only people's labels are gold, so people are taken to be always right, "
        "which flatters them against a model."
    )
    return with_warning(pilot, warning), labels.reset_index(drop=True)
