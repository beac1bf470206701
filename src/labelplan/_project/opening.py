"""From a project's settings, record and files to where it stands. Nothing is written."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelplan._core.amendments import (
    EXCLUDED,
    by_excluded,
    check_classes,
    check_excluded,
    renamed_classes,
)
from labelplan._core.content import grouped_by
from labelplan._core.errors import InputError
from labelplan._core.names import class_key, nearest_name
from labelplan._core.pilot import GOLD_ANNOTATOR, Pilot, Reading, fewest_classes, is_model, stacked
from labelplan._core.sampling import RANDOM, with_picks
from labelplan._files.folders import LAYOUT_FILES, data_files_in
from labelplan._kinds import kind_of
from labelplan._project.answers import AnswerReader
from labelplan._project.channels import Folder
from labelplan._project.classes import DECLINED, ClassList
from labelplan._project.fingerprints import check_fingerprints
from labelplan._project.folder import (
    BATCH,
    INPUTS,
    RECORD,
    ROUND_FILE,
    ROUNDS,
    SETTINGS,
    VERSION,
    round_folder,
    round_numbers,
)
from labelplan._project.inbox import take_in
from labelplan._project.ledger import (
    BACK,
    CANCELLED,
    NOT_DEALT,
    OUT,
    QUERIED,
    dealt_rows,
    settle,
    total,
    with_models_repriced,
)
from labelplan._project.project import LABEL_SECONDS, Project, Query, median_seconds
from labelplan._project.record import Record, read_record, read_round
from labelplan._readers import ReadOptions, read_pool

QUERIES_SHOWN = 10
MANY_SKIPS = 0.05  # of the rows dealt to people
# Why an answer gives no label, besides EXCLUDED.
IS_QUERIED, IS_DECLINED, REDONE = "queried", "no class given", "of a class that is redone"
_LISTED = "listed classes"  # among the settings, the classes before any was renamed
_LABELS = ["item", "annotator", "label", "step", "confidence"]


def open_project(folder: Path, settings: Mapping[str, Any], options: ReadOptions) -> Project:
    """`options` are for the exports in the rounds' folders."""
    as_stored = ReadOptions(kind=options.kind if options.is_spans else None)
    given = read_pool([folder / INPUTS / name for name in LAYOUT_FILES], as_stored)
    if settings["version"] == VERSION and not (folder / RECORD).exists():
        raise InputError(
            f'"{folder / RECORD}" is missing, and it holds the labels and the money. Restore it. '
            f"Failing that, set version = 1 in {SETTINGS} to rebuild it from the rounds' "
            "files, without what autolabel got or what was cancelled."
        )
    record = read_record(folder)
    _adopt_rounds(record, folder, settings)
    return project_of(folder, settings, given, record, options)


def _adopt_rounds(record: Record, folder: Path, settings: Mapping[str, Any]) -> None:
    """Record the rounds that only their round.json shows.

    That is all of a version 1 project's, or one whose command was killed just after writing it.
    """
    numbers = [n for n in round_numbers(folder) if (round_folder(folder, n) / ROUND_FILE).exists()]
    last = max(numbers if settings["version"] == VERSION else round_numbers(folder), default=0)
    for number in range(len(record.rounds) + 1, last + 1):
        if number not in numbers and settings["version"] == VERSION:
            return
        dealt, cancelled = read_round(round_folder(folder, number) / ROUND_FILE)
        if dealt.schema == 1 and settings["version"] == 1:
            setup = settings.get("setup_cost", 0.0) * (number == 1)
            dealt = replace(dealt, number=number, classes=settings["classes"], setup_cost=setup)
        if dealt.number != number:  # a copy of another round's folder
            return
        record.cancel(map(dealt.row_id, cancelled))
        record.add_round(dealt)


def project_of(
    folder: Path, settings: Mapping[str, Any], given: Pilot, record: Record, options: ReadOptions
) -> Project:
    """What is new in the rounds' folders is added to `record`, for the caller to save."""
    settings, options = _renamed(settings), replace(options, group=None)
    if "group" in settings:
        given = replace(given, items=grouped_by(given.items, settings["group"]))
    classes, dealt = ClassList(settings), dealt_rows(record)
    check_fingerprints(record, given)
    reader = AnswerReader(dealt, given.texts, classes)
    Folder(folder, options).collect(reader)
    standing = take_in(record, dealt, reader.answers, classes)
    check_fingerprints(record, given)
    work = settle(record, dealt, standing, set(given.labels["item"]))

    answers = _answers(given, work)
    _check_amendments(settings, record, work, answers, classes)
    answers = _with_labels(answers, settings, record, classes)
    queried = answers[answers["dropped"] == IS_QUERIED]
    queries = [*reader.queries, *_queries(queried, classes)]
    queries.sort(key=lambda query: (query.file, query.row or 0))
    is_awaited = work.index.isin(queried.index) & ~work["cancelled"] & (work["round"] != NOT_DEALT)
    setup = total(one.setup_cost for one in record.rounds)
    work = with_models_repriced(work, settings["budget"] - setup)
    work["state"] = work["state"].mask(is_awaited, QUERIED)

    everything = _with_answers(given, answers[answers["dropped"] == ""])
    dropped = Counter(answers["dropped"]) + Counter({IS_QUERIED: len(reader.queries)})
    reading = Reading(
        sources=tuple(dict.fromkeys(filter(None, answers["file"]))) or (INPUTS,),
        format="a project",
        kept=int((~is_model(everything.labels)).sum()),
        dropped={reason: n for reason, n in dropped.items() if reason},
        warnings=_warnings(folder, work, queries) + _on_skips(record, work),
        median_seconds=median_seconds(work) or settings.get(LABEL_SECONDS),
    )
    everything = replace(everything, reading=reading, kind=kind_of(settings))
    unread = tuple(query for query in reader.queries if query.row is None)
    return Project(folder, settings, record, given, work, answers, everything, (*queries,), unread)


def _renamed(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings with the classes under their new names."""
    if _LISTED in settings:
        return dict(settings)
    rename, missing = settings.get("rename", {}), set(map(class_key, settings.get("missing", ())))
    lists = {
        name: tuple(
            own for own in renamed_classes(settings[name], rename) if class_key(own) not in missing
        )
        for name in ("classes", "order")
        if name in settings
    }
    known = {*map(class_key, (*lists["classes"], *map(str, rename))), *missing}
    for old, new in rename.items():
        if class_key(str(new)) not in known:  # neither name is a class, so one is misspelt
            pair = str(new), str(old)
            near = [name for name in pair if nearest_name(name, lists["classes"])]
            check_classes("--rename", near or pair, lists["classes"])
    if len(lists["classes"]) < fewest_classes(kind_of(settings)):
        left = "only one class, and a project needs two" if lists["classes"] else "no class"
        raise InputError(f"--rename leaves {left}. Keep another.")
    return {**settings, **lists, _LISTED: settings["classes"]}


def _answers(given: Pilot, work: pd.DataFrame) -> pd.DataFrame:
    """All that anyone has written, from the earliest: the inputs' gold and labels come first."""
    items_file, labels_file = (f"{INPUTS}/{name}" for name in LAYOUT_FILES)
    gold = given.items.loc[given.items["gold"] != "", ["item", "gold"]]
    gold = gold.assign(annotator=GOLD_ANNOTATOR, step="adjudicate", file=items_file)
    parts = [
        gold.rename(columns={"gold": "written"}),
        given.labels.rename(columns={"label": "written"}).assign(file=labels_file),
    ]
    empty: dict[str, Any] = dict.fromkeys(["step", "picked", "replaces", "query"], "")
    empty |= {"round": NOT_DEALT, "line": 0, "test": False, "confidence": math.nan}
    before = [own.assign(**{k: v for k, v in empty.items() if k not in own}) for own in parts]
    columns = ["item", "annotator", "written", "file", *empty]
    tables = [own[columns] for own in (*before, work[work["state"] == BACK])]
    return stacked(*tables, ignore_index=False)


def _check_amendments(
    settings: Mapping[str, Any],
    record: Record,
    work: pd.DataFrame,
    answers: pd.DataFrame,
    classes: ClassList,
) -> None:
    known = {
        *settings[_LISTED],
        *classes.names,
        *map(str, settings.get("rename", {}).values()),  # which may be renamed again
        *(name for dealt in record.rounds for name in dealt.classes),
    }
    known |= {name for own in answers["written"].unique() for name in classes.named_in(own)}
    for option in "rename", "redo":
        check_classes(f"--{option}", settings.get(option, ()), known - {""})
    people = {*work["annotator"], *answers["annotator"], *settings.get("assign", ())}
    check_excluded(settings.get("exclude", ()), people | {*settings.get("llm", ())})


def _with_labels(
    answers: pd.DataFrame, settings: Mapping[str, Any], record: Record, classes: ClassList
) -> pd.DataFrame:
    """Each answer's `label`, or why it is `dropped`, as the settings now have it."""
    written, exclude = answers["written"], settings.get("exclude", ())
    label = written.map(classes.meant_by).where(answers["query"] == "")
    is_excluded = by_excluded(answers, exclude).to_numpy()
    redone = answers[(answers["replaces"] != "") & label.notna().to_numpy() & ~is_excluded]
    replaced_in = dict(zip(_pairs(redone, "replaces"), redone["round"], strict=True))
    cutoffs = [replaced_in.get(pair, 0) for pair in _pairs(answers, "annotator")]
    # A class that has been split is no class any more, and nobody need correct it.
    split_in = {class_key(name): one.number for one in record.rounds for name in one.redo}
    split_in |= {class_key(name): len(record.rounds) + 1 for name in settings.get("redo", ())}
    last_split = written.map(
        lambda own: max((split_in.get(key, 0) for key in classes.keys_in(own)), default=0)
    )
    reasons = {
        EXCLUDED: is_excluded,
        REDONE: (answers["round"] < cutoffs) | (label.isna() & (answers["round"] < last_split)),
        IS_QUERIED: label.isna(),
        IS_DECLINED: label == DECLINED,
    }
    dropped = np.select([np.asarray(own, bool) for own in reasons.values()], list(reasons), "")
    return answers.assign(label=label.astype(object).fillna(""), dropped=dropped.astype(object))


def _pairs(rows: pd.DataFrame, person: str) -> Iterable[tuple[str, str]]:
    return zip(rows["item"].tolist(), rows[person].tolist(), strict=True)


def _queries(queried: pd.DataFrame, classes: ClassList) -> Iterable[Query]:
    is_input = queried["file"].str.startswith(f"{INPUTS}/").to_numpy(bool)
    counts = Counter(zip(queried["file"][is_input], queried["written"][is_input], strict=True))
    for (file, written), n in counts.items():
        yield Query(file, None, f"{classes.complaint(written)} It is on {n:,} of the rows.")
    complaints: dict[str, str] = {}
    columns = ["file", "line", "item", "written", "query"]
    for file, line, item, written, query in queried.loc[~is_input, columns].to_numpy():
        if not query and written not in complaints:
            complaints[written] = classes.complaint(written)
        which = "" if line or query else f'For the item "{item}", '
        yield Query(file or RECORD, line or None, which + (query or complaints[written]))


def _with_answers(given: Pilot, answers: pd.DataFrame) -> Pilot:
    is_verdict = (answers["step"] == "adjudicate").to_numpy(bool)
    labels = answers.loc[~is_verdict, _LABELS].drop_duplicates(["item", "annotator"], keep="last")
    labels = labels.astype(dict.fromkeys(_LABELS[:4], str) | {"confidence": float})
    if labels["confidence"].isna().all():
        labels = labels.drop(columns="confidence")

    verdicts = dict(_pairs(answers[is_verdict], "label"))
    gold = [verdicts.get(item, "") for item in given.items["item"].tolist()]
    items = given.items.assign(gold=pd.Series(gold, given.items.index, dtype=str))
    chosen = answers[(answers["step"] == "new") & ~answers["picked"].isin(["", RANDOM])]
    picks = dict(_pairs(chosen, "picked"))
    items = with_picks(items, items["item"].map(picks).astype(object).fillna(""))
    return Pilot(items, labels.reset_index(drop=True), given.reading, given.numbers)


def _on_skips(record: Record, work: pd.DataFrame) -> tuple[str, ...]:
    skipped = (work.index.isin(record.skipped) & (work["state"] == CANCELLED)).sum()
    warning = (
        f"People skipped {skipped:,} rows. Scores and shares leave those out, and will be off if "
        "the skipped items are harder than the rest, or of other classes."
    )
    return (warning,) if skipped > MANY_SKIPS * (~is_model(work)).sum() else ()


def _warnings(folder: Path, work: pd.DataFrame, queries: Sequence[Query]) -> tuple[str, ...]:
    lines = [str(query) for query in queries[:QUERIES_SHOWN]]
    if (more := len(queries) - QUERIES_SHOWN) > 0:
        lines.append(
            f"{more:,} more answers are queried. `labelplan status --json` lists them all."
        )
    if (work["state"] == OUT).any():
        last = work["round"].max()
        lines += [
            f'"{path}" is not read where it is. If it holds labels, move it to {ROUNDS}/{last}.'
            for place in (folder, folder / ROUNDS)
            for path in (sorted(data_files_in(place)) if place.is_dir() else ())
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
