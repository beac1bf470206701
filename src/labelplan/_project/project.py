"""A project as its files show it. Nothing is stored that they could contradict."""

import math
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from labelplan._core.errors import InputError
from labelplan._core.folders import LAYOUT_FILES, data_files_in
from labelplan._core.model_names import MODEL_PREFIX
from labelplan._core.pilot import Pilot, Reading
from labelplan._kinds import kind_of
from labelplan._project.answers import DECLINED, AnswerReader, Classes
from labelplan._project.findings import Query
from labelplan._project.folder import BATCH, INPUTS, ROUNDS, round_folder
from labelplan._project.ledger import BACK, CANCELLED, NOT_DEALT, OUT, dealt_rows, settle
from labelplan._project.returned_files import returned_files
from labelplan._project.rounds import PILOT, Round, read_rounds
from labelplan._readers import ReadOptions, read_pool

LABEL_SECONDS = "label_seconds"  # the setting that keeps a pilot's timing
QUERIES_SHOWN = 10
_CONTENT = ["task", "text", "target_start"]
_DIGITS = 9  # of an amount, beyond which there is only the noise of adding


@dataclass(frozen=True, eq=False)
class Project:
    folder: Path
    settings: Mapping[str, Any]
    rounds: Sequence[Round]
    work: pd.DataFrame  # as `settle` gives it
    everything: Pilot  # all the items, with all the labels so far
    queries: tuple[Query, ...]

    @property
    def budget(self) -> float:
        return float(self.settings["budget"])

    @property
    def setup_paid(self) -> float:
        return float(self.settings.get("setup_cost", 0)) if self.rounds else 0.0

    @property
    def spent(self) -> float:
        return round(self.setup_paid + cost_of(self.work, BACK), _DIGITS)

    @property
    def committed(self) -> float:
        return cost_of(self.work, OUT)

    @property
    def left(self) -> float:
        return round(self.budget - self.spent - self.committed, _DIGITS) + 0.0  # never -0.0

    @cached_property
    def out(self) -> pd.DataFrame:
        return self.work[self.work["state"] == OUT]

    @cached_property
    def owed(self) -> dict[str, int]:
        """The labels that each annotator has yet to return."""
        counts = self.out["annotator"].value_counts().sort_index()
        return {str(name): int(n) for name, n in counts.items()}

    @cached_property
    def test_ids(self) -> set[str]:
        return set(self.work.loc[self.work["test"] & (self.work["state"] != CANCELLED), "item"])

    @cached_property
    def seen_ids(self) -> set[str]:
        """The items that have a person's label or gold."""
        items, labels = self.everything.items, self.everything.labels
        by_people = labels.loc[~is_model(labels), "item"]
        return {*by_people, *items.loc[items["gold"] != "", "item"]}

    @cached_property
    def pilot(self) -> Pilot:
        """The labelled items that may be trained on.

        A row that came back with no class is outstanding too, so that it is not asked for again.
        """
        labelled, work = self.seen_ids | set(self.everything.labels["item"]), self.work
        unanswered = work[(work["state"] != CANCELLED) & (work["label"] == DECLINED)]
        outstanding = unanswered[["item", "annotator", "step"]].astype(str).reset_index(drop=True)
        return replace(part_of(self.everything, labelled - self.test_ids), outstanding=outstanding)

    @cached_property
    def dropped_models(self) -> set[str]:
        """Those that a plan has passed over, buying new items from people alone.

        Only items that a model has labelled can be replayed with it, so keeping it would hide
        every later round from the plan.
        """
        work, labels = self.work[~self.work["test"]], self.everything.labels
        is_new = (work["step"] == "new") & (work["state"] == BACK) & ~is_model(work)
        dropped = set()
        for model in labels.loc[is_model(labels), "annotator"].unique():
            its_last = max(work.loc[work["annotator"] == model, "round"], default=0)
            later = work[is_new & (work["round"] > its_last)]
            is_planned = [self.rounds[number - 1].strategy != PILOT for number in later["round"]]
            if not set(later["item"][is_planned]) <= set(
                labels["item"][labels["annotator"] == model]
            ):
                dropped.add(model)
        return dropped

    @cached_property
    def test_set(self) -> Pilot:
        return part_of(self.everything, self.test_ids & self.seen_ids)

    @cached_property
    def pool(self) -> Pilot:
        """The items that no person has had, each text once. The pilot has any model's labels."""
        work, items = self.work, self.everything.items
        had = work.loc[(work["state"] != CANCELLED) & ~is_model(work), "item"]
        is_used = items["item"].isin(self.seen_ids | set(had))
        used_first = items.loc[is_used.sort_values(ascending=False, kind="stable").index]
        repeats = used_first.duplicated(_CONTENT) & (used_first["text"] != "")
        pool = part_of(self.everything, items.loc[~is_used & ~repeats.sort_index(), "item"])
        return replace(pool, labels=pool.labels[:0], reading=replace(pool.reading, warnings=()))

    def command(self, name: str) -> str:
        """What to type to run a command on the project."""
        return f"labelplan {name} {shlex.quote(str(self.folder))}"


def is_model(rows: pd.DataFrame) -> "pd.Series[bool]":
    return rows["annotator"].astype(str).str.startswith(MODEL_PREFIX)


def cost_of(work: pd.DataFrame, state: str) -> float:
    return round(math.fsum(work.loc[work["state"] == state, "cost"]), _DIGITS)


def median_seconds(work: pd.DataFrame) -> float | None:
    """For one of people's labels, where any were timed."""
    seconds = work.loc[~is_model(work), "seconds"]
    timed = seconds[(seconds > 0) & (seconds < math.inf)]
    return float(timed.median()) if len(timed) else None


def part_of(pilot: Pilot, ids: Collection[str]) -> Pilot:
    kept = pilot.items["item"].isin(ids).to_numpy()
    return Pilot(
        pilot.items[kept].reset_index(drop=True),
        pilot.labels[pilot.labels["item"].isin(ids)].reset_index(drop=True),
        pilot.reading,
        None if pilot.numbers is None else pilot.numbers[kept],
        kind=pilot.kind,
    )


def open_project(folder: Path, settings: Mapping[str, Any], options: ReadOptions) -> Project:
    """`options` are for the exports in the rounds' folders."""
    given = read_pool([folder / INPUTS / name for name in LAYOUT_FILES])
    return project_of(folder, settings, given, read_rounds(folder), options)


def project_of(
    folder: Path,
    settings: Mapping[str, Any],
    given: Pilot,
    rounds: Sequence[Round],
    options: ReadOptions,
) -> Project:
    kind = kind_of(settings)
    classes = Classes(settings["classes"], settings.get("missing", ()), kind)
    given, queries = _in_classes(given, classes)
    dealt = dealt_rows(rounds)
    texts = dict(zip(given.items["item"], given.items["text"], strict=True))
    _check_items(folder, dealt, texts)

    reader = AnswerReader(dealt, texts, classes)
    for number in range(1, len(rounds) + 1):
        for file in returned_files(folder, round_folder(folder, number), options):
            if isinstance(file, Query):
                queries.append(file)
            else:
                reader.add(number, file)
    work, doubts = settle(dealt, reader.answers, classes, set(given.labels["item"]))
    queries = sorted([*queries, *reader.queries, *doubts], key=lambda q: (q.file, q.row or 0))

    everything = _with_answers(given, work)
    declined = (work["state"] == BACK) & (work["label"] == DECLINED)
    dropped = {"queried": len(queries), "no class given": int(declined.sum())}
    files = [f"{INPUTS}/labels.csv"] * bool(len(given.labels))
    reading = Reading(
        sources=tuple(dict.fromkeys(files + [one.file for one in reader.answers])) or (INPUTS,),
        format="a project",
        kept=int((~is_model(everything.labels)).sum()),
        dropped={reason: n for reason, n in dropped.items() if n},
        warnings=_warnings(folder, work, queries),
        median_seconds=median_seconds(work) or settings.get(LABEL_SECONDS),
    )
    return Project(
        folder, settings, rounds, work, replace(everything, reading=reading, kind=kind), (*queries,)
    )


def _in_classes(given: Pilot, classes: Classes) -> tuple[Pilot, list[Query]]:
    """The pilot in the project's spelling, less the labels that are no class."""
    labels, items = given.labels, given.items
    queries, spelling = [], {"": ""}
    for file, column in zip(LAYOUT_FILES, (items["gold"], labels["label"]), strict=True):
        for written, n in column[column != ""].value_counts().items():
            meant = classes.meant_by(str(written))
            spelling[str(written)] = meant or DECLINED
            if meant is None:
                problem = f"{classes.complaint(str(written))} It is on {n:,} of the rows."
                queries.append(Query(f"{INPUTS}/{file}", None, problem))
    labels = labels.assign(label=labels["label"].map(spelling))
    items = items.assign(gold=items["gold"].map(spelling))
    return replace(given, items=items, labels=labels[labels["label"] != DECLINED]), queries


def _check_items(folder: Path, dealt: pd.DataFrame, known: Collection[str]) -> None:
    if lost := [item for item in dealt["item"].unique() if item not in known]:
        raise InputError(
            f'"{folder / INPUTS / LAYOUT_FILES[0]}" no longer has {len(lost):,} of the items that '
            f'were dealt, such as "{lost[0]}". Restore it: a spreadsheet may have changed its ids.'
        )


def _with_answers(given: Pilot, work: pd.DataFrame) -> Pilot:
    back = work[work["label"] != DECLINED]
    is_verdict = back["step"] == "adjudicate"
    columns = ["item", "annotator", "label", "step", "confidence"]
    parts = [part.reindex(columns=columns) for part in (given.labels, back[~is_verdict])]
    labels = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
    labels = labels.drop_duplicates(["item", "annotator"], keep="last").reset_index(drop=True)
    labels["step"] = labels["step"].astype(object).fillna("")
    labels = labels.astype(dict.fromkeys(columns[:4], str) | {"confidence": float})
    if labels["confidence"].isna().all():
        labels = labels.drop(columns="confidence")

    items = given.items
    verdicts = dict(zip(back.loc[is_verdict, "item"], back.loc[is_verdict, "label"], strict=True))
    gold = [verdicts.get(*pair) for pair in zip(items["item"], items["gold"], strict=True)]
    items = items.assign(gold=pd.Series(gold, items.index, dtype=str))
    chosen = back.loc[(back["step"] == "new") & ~back["picked"].isin(["", "random"]), "item"]
    if len(chosen):
        items = items.assign(picked=items["item"].isin(chosen) | items.get("picked", False))
    return Pilot(items, labels, given.reading, given.numbers)


def _warnings(folder: Path, work: pd.DataFrame, queries: Sequence[Query]) -> tuple[str, ...]:
    lines = [str(query) for query in queries[:QUERIES_SHOWN]]
    if (more := len(queries) - QUERIES_SHOWN) > 0:
        lines.append(
            f"{more:,} more answers are queried. `labelplan status --json` lists them all."
        )
    out, last = work[work["state"] == OUT], work["round"].max()
    for number, n in out.loc[out["round"] < last, "round"].value_counts().sort_index().items():
        lines.append(
            f"{n:,} labels of round {number} had come back and can no longer be read. "
            f"Put their file back in {ROUNDS}/{number}, or correct it."
        )
    if len(out):
        lines += [
            f'"{path}" is not read where it is. If it holds labels, move it to {ROUNDS}/{last}.'
            for place in (folder, folder / ROUNDS)
            for path in sorted(data_files_in(place))
            if path.suffix.lower() == ".xlsx" or path.name == BATCH
        ]
    undealt = work[(work["round"] == NOT_DEALT) & ~is_model(work)]
    if len(undealt):
        first = undealt.iloc[0]
        lines.append(
            f"{len(undealt):,} answers were never asked for, such as {first['annotator']}'s for "
            f'"{first["item"]}". They are used, and not counted as money spent.'
        )
    return tuple(lines)
