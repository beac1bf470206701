"""Parts to one Pilot."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from labelplan._core.content import GROUP_PREFIX, OWN_PREFIX, columns_with
from labelplan._core.names import MODEL_PREFIX
from labelplan._core.pilot import Pilot, Reading
from labelplan._core.sampling import with_picks
from labelplan._readers.join.answers import gives_gold, join_answers
from labelplan._readers.join.items import join_items, share_ids
from labelplan._readers.load.document import Document
from labelplan._readers.marks import differ_only_in_spaces
from labelplan._readers.options import MAX_ANNOTATORS, MAX_CLASSES, ReadOptions, check_limit
from labelplan._readers.parsed_file import Notes, ParsedFile

_MANY_REPEATS = 0.2  # of the labelled items
_ITEM_COLUMNS = ["item", "task", "text", "gold", "target_start", "target_end"]
_ANYONE = "\0"
_LABEL_COLUMNS = ["item", "annotator", "label"]


def join(
    parts: Sequence[ParsedFile],
    documents: Sequence[Document],
    options: ReadOptions,
    beside: Pilot | None = None,
) -> Pilot:
    notes = Notes()
    parts = _without_unseen_gold(share_ids(parts, notes), options.adjudicator, notes)
    _gather(notes, parts, documents)
    items, numbers = join_items(parts, notes)
    texts = _marked_texts(items, beside) if options.is_spans else {}
    items["text"] = [*texts.values()] or items["text"]
    labels, gold = join_answers(parts, options, notes, texts)
    items["gold"] = gold.set_index("item")["label"].reindex(items["item"], fill_value="").to_numpy()
    own = columns_with(OWN_PREFIX, items) + columns_with(GROUP_PREFIX, items)
    items = with_picks(items[_ITEM_COLUMNS], items["picked"]).join(items[own])
    items = items.astype(dict.fromkeys(_ITEM_COLUMNS[:4] + own, str))
    _check_counts(items, labels, options)
    _warn_of_missing_text(items, notes)
    models = [name for name in labels["annotator"].unique() if name.startswith(MODEL_PREFIX)]
    by_people = labels[~labels["annotator"].isin(models)] if models else labels
    _warn_of_hidden_overlap(items, by_people, notes)
    reading = Reading(
        sources=tuple(dict.fromkeys(part.source for part in parts)),
        format=" + ".join(dict.fromkeys(part.format for part in parts)),
        columns=notes.columns,
        kept=len(by_people),
        dropped=dict(+notes.dropped),
        warnings=tuple(dict.fromkeys(notes.warnings)),
        median_seconds=median_amount(by_people["seconds"]),
        median_reward=median_amount(by_people["reward"]),
        class_texts=notes.class_texts,
    )
    step = ["step"] if (labels["step"].to_numpy() != "").any() else []
    kept = labels[_LABEL_COLUMNS + step].astype(str)
    if labels["confidence"].notna().any():
        kept["confidence"] = labels["confidence"]
    kept = kept.reset_index(drop=True)
    return Pilot(items, kept, reading, numbers, _outstanding(parts), kind=options.written_as)


def _marked_texts(items: pd.DataFrame, beside: Pilot | None) -> dict[str, str]:
    """An item that was read before keeps that text, so that all its offsets are in one."""
    known = {} if beside is None else beside.texts
    return {
        item: known[item]
        if item in known and (not text or differ_only_in_spaces(text, known[item]))
        else text
        for item, text in zip(items["item"], items["text"], strict=True)
    }


def _outstanding(parts: Sequence[ParsedFile]) -> pd.DataFrame:
    """What batches asked for, less what that annotator has answered in any source."""
    asked = [row for part in parts for row in part.notes.asked]
    answered = set()
    for answers in (part.answers for part in parts if asked):
        # Gold settles an adjudication, whoever gave it.
        people = answers["annotator"].map(str.casefold).mask(answers["gold"], _ANYONE)
        answered |= set(zip(answers["item"], people, strict=True))
    waiting = [
        (item, person, step)
        for item, person, step in dict.fromkeys(asked)
        if (item, _ANYONE if step == "adjudicate" else person.casefold()) not in answered
    ]
    return pd.DataFrame(waiting, columns=["item", "annotator", "step"], dtype=str)


def _gather(notes: Notes, parts: Sequence[ParsedFile], documents: Sequence[Document]) -> None:
    """Where sources chose different columns for a role, the first one's is reported."""
    for document in documents:
        notes.dropped.update(document.dropped)
        notes.warnings += document.warnings
    for part in parts:
        notes.dropped.update(part.notes.dropped)
        notes.warnings += part.notes.warnings
        notes.class_texts |= part.notes.class_texts
        for role, column in part.notes.columns.items():
            notes.columns.setdefault(role, column)


def _without_unseen_gold(
    parts: list[ParsedFile], adjudicator: str | None, notes: Notes
) -> list[ParsedFile]:
    """A bare list of gold adds no items to the files that it is read with."""
    keys = [part for part in parts if part.only_gold and _all_gold(part, adjudicator)]
    if not keys or len(keys) == len(parts):
        return parts
    seen = pd.concat([part.items["item"] for part in parts if part not in keys]).unique()
    for part in keys:
        known = part.answers["item"].isin(seen)
        notes.dropped["gold for an unknown item"] += int((~known).sum())
        items = part.items[part.items["item"].isin(seen)]
        parts[parts.index(part)] = replace(part, items=items, answers=part.answers[known])
    return parts


def _all_gold(part: ParsedFile, adjudicator: str | None) -> bool:
    people = part.answers.loc[~part.answers["gold"], "annotator"].unique()
    return len(part.answers) > 0 and all(gives_gold(name, adjudicator) for name in people)


def _check_counts(items: pd.DataFrame, labels: pd.DataFrame, options: ReadOptions) -> None:
    check_limit(
        labels["annotator"].nunique(),
        MAX_ANNOTATORS,
        "The pilot has {} annotators",
        "Check that --annotator names the column of people.",
    )
    if options.is_spans or labels["label"].nunique() + items["gold"].nunique() <= MAX_CLASSES:
        return
    tasks = labels["item"].map(items.set_index("item")["task"])
    gold = items.loc[items["gold"] != "", ["task", "gold"]].rename(columns={"gold": "label"})
    classes = pd.concat([labels[["label"]].assign(task=tasks), gold]).groupby("task")["label"]
    check_limit(
        int(classes.nunique().max()),
        MAX_CLASSES,
        "One task has {} " + ("different sets of classes" if options.is_multi_label else "classes"),
        "Check that --label names the classes and not free text, or name the tasks with --task.",
    )


def _warn_of_missing_text(items: pd.DataFrame, notes: Notes) -> None:
    lacking = items.loc[items["text"] == "", "item"]
    if 0 < len(lacking) < len(items):
        notes.warnings.append(
            f'{len(lacking):,} of {len(items):,} items have no text, such as "{lacking.iloc[0]}".'
        )


def _warn_of_hidden_overlap(items: pd.DataFrame, labels: pd.DataFrame, notes: Notes) -> None:
    """A text imported twice to get a second label has two ids, and so seems to have no overlap."""
    if labels["item"].duplicated().any():
        return
    shown = items[items["item"].isin(labels["item"]) & (items["text"] != "")]
    repeats = shown.duplicated(["text", "task", "target_start"]).sum()
    if repeats > _MANY_REPEATS * len(shown):
        notes.warnings.append(
            f"No item has two labels, but {repeats:,} repeat another item's text. If they are the "
            "same items, name a shared id or the text's column with --item."
        )


def median_amount(values: "pd.Series[float]") -> float | None:
    """Of the times or rewards that were given."""
    positive = values[(values > 0) & (values < float("inf"))]
    return float(positive.median()) if len(positive) else None
