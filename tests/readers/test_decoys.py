"""Adding, renaming and reordering columns gives the clean labels or a refusal, and nothing else."""

import numpy as np
import pandas as pd
import pytest

from labelplan._core.errors import InputError
from labelplan._readers import read

SCALES = [["calm", "angry", "glad"], ["yes", "no"], ["0", "1"], ["1", "2", "3", "4", "5"]]
PEOPLE = [
    ["rater1", "rater2", "rater3"],
    ["Coder A", "Coder B", "Coder C"],
    ["label_1", "label_2", "label_3"],
    ["ann_label", "bo_label", "cy_label"],
    ["ann", "bo", "cy"],
]
NAMES = {
    "item": ["item", "id", "Item ID", "doc_id", "subject_id"],
    "text": ["text", "sentence", "Message", "wording"],
    "annotator": ["annotator", "worker_id", "Coder", "user_name"],
    "label": ["label", "answer", "Rating", "val", "my_label"],
}


def decoys(rng, labels, classes):
    """Synthetic columns with a value for each item, under names that tempt a guess."""
    size, numbers = len(labels), np.arange(len(labels))
    counts = {name: (labels == name).sum(axis=1) for name in classes}
    majority = np.array(classes)[np.argmax(list(counts.values()), axis=0)]
    agreed = (labels == labels[:, :1]).all(axis=1)

    def one_of(*names):
        return str(rng.choice(names))

    return [
        {one_of("topic", "category", "source", "genre"): rng.choice(["home", "work"], size)},
        {one_of("class", "tag", "version", "label_set"): one_of("v2", "1")},
        {one_of("image", "file", "url", "target"): [f"img/{n}.png" for n in numbers]},
        {one_of("code", "hash", "response"): [f"{n * 7919:x}z" for n in numbers]},
        {one_of("majority", "label_maj", "consensus", "final_label", "gold"): majority},
        {one_of("adjudication", "tiebreak", "resolution"): np.where(agreed, "", majority)},
        {one_of("agree", "unanimous", "all_same"): np.where(agreed, "TRUE", "FALSE")},
        {one_of("gpt4_label", "prediction", "llm"): rng.choice(classes, size)},
        {one_of("difficulty", "words", "rater1_sure"): rng.integers(6, 12, size)},
        {one_of("sum", "decision_basis", "k"): counts[classes[0]]},
        {one_of("score", "weight"): rng.random(size).round(3)},
        {one_of("author", "reviewer", "checked_by"): rng.choice(["kim", "lee"], size)},
        {one_of("posted", "day"): [f"2024-03-0{n % 9 + 1}" for n in numbers]},
        {
            f"{prefix}{name}": counts[name]
            for prefix in [one_of("n_", "count_label_")]
            for name in counts
        },
    ]


def disguised(seed):
    """A table with decoys, and each item's labels in the clean one."""
    rng = np.random.default_rng(seed)
    size, classes = rng.integers(24, 90), SCALES[rng.integers(len(SCALES))]
    guesses = rng.choice(classes, (size, 4))
    labels = np.where(rng.random((size, 3)) < 0.7, guesses[:, :1], guesses[:, 1:])
    names = {role: str(rng.choice(options)) for role, options in NAMES.items()}
    texts = [f"The parcel number {n} came late" for n in range(size)]
    table = pd.DataFrame({names["item"]: [f"m{n}" for n in range(size)], names["text"]: texts})
    offered = decoys(rng, labels, classes)
    for at in rng.choice(len(offered), rng.integers(1, 6), replace=False):
        table = table.assign(**offered[at])
    if rng.random() < 0.5:
        table[PEOPLE[rng.integers(len(PEOPLE))]] = labels
    else:
        table = table.loc[table.index.repeat(3)].reset_index(drop=True)
        table[names["annotator"]], table[names["label"]] = (
            ["ann", "bo", "cy"] * size,
            labels.ravel(),
        )
        table["row_id"] = table.index
        table[rng.choice(["device", "tag", "choice", "labeler"])] = rng.choice(
            ["pc", "tv", "pad"], len(table)
        )
    return table[rng.permutation(table.columns)].astype(str), np.sort(labels).tolist()


def outcome(table):
    try:
        pilot = read(table)
    except InputError:
        return None
    people = pilot.labels[~pilot.labels["annotator"].str.startswith("llm:")]
    return people.groupby("item", sort=False)["label"].agg(sorted).tolist()


@pytest.mark.parametrize("first", [0, 50])
def test_decoys_never_give_another_result(first):
    refusals = 0
    for seed in range(first, first + 50):
        table, clean = disguised(seed)
        found = outcome(table)
        assert found in (None, clean), (seed, list(table.columns))
        refusals += found is None
    assert refusals < 30  # refusing everything would pass otherwise
