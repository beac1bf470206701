"""Keeping a model's labels apart from people's."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from labelplan._core.class_names import class_key
from labelplan._core.errors import InputError
from labelplan._core.model_names import MODEL_PREFIX, model_annotator
from labelplan._core.pilot import Pilot, with_warning
from labelplan._kinds import Classes

COLUMNS = ["item", "annotator", "label"]
GOLD_ANNOTATOR = "gold"


def models_apart(pilot: Pilot, declared: Collection[str] = ()) -> Pilot:
    """Move models' labels to `model_labels`. An annotator `declared` a model becomes `llm:NAME`.

    Where models gave every label and none is declared, they stand as the annotators.
    """
    labels = named_as_models(pilot.labels, declared)
    by_model = labels["annotator"].str.startswith(MODEL_PREFIX)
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
    by_model = labels["annotator"].str.startswith(MODEL_PREFIX)
    if unused := int((~by_model & ~labels["item"].isin(pilot.labels["item"])).sum()):
        pilot = with_warning(
            pilot,
            f"The pool holds {unused:,} labels that are not a model's, and they were not used. "
            "If they are, name the model with --llm. If not, list the file after the pilot too.",
        )
    return with_model_labels(pilot, labels[by_model]) if by_model.any() else pilot


def with_model_labels(pilot: Pilot, more: pd.DataFrame) -> Pilot:
    """Add labels, spelled as people spell them. A class that no person gave cannot be judged."""
    spelled = more["label"].map(_spellings(pilot, set(more["label"])))
    if spelled.isna().any():
        strays = more.loc[spelled.isna(), "label"].value_counts()
        pilot = with_warning(
            pilot,
            f'{strays.sum():,} labels from a model are of a class that no person gave, such as "'
            f'{strays.index[0]}", and count as no answer. Spell the classes alike, or have '
            "people label some of those items.",
        )
    parts = [pilot.model_labels, more[COLUMNS].assign(label=spelled)[spelled.notna()]]
    joined = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
    return replace(pilot, model_labels=joined.drop_duplicates(["item", "annotator"]))


def _spellings(pilot: Pilot, labels: Collection[str]) -> dict[str, str | None]:
    given = sorted({*pilot.labels["label"], *pilot.items["gold"]} - {""})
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
        own: model_annotator(own) for own in set(labels["annotator"]) if own.casefold() in keys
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
