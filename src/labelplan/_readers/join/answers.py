"""The answers of several parts as labels and gold, with one of each kind left standing."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import pandas as pd

from labelplan._core.arrays import Floats
from labelplan._core.names import class_key, nearest_name, tidy
from labelplan._kinds import tags
from labelplan._kinds.multi_label import answer_of
from labelplan._readers.cells import Cells, each_distinct, listed
from labelplan._readers.column_names import name_key
from labelplan._readers.guess.choices import (
    is_slip_for,
    merge_spellings,
    non_answers,
    split_answers,
    structured,
)
from labelplan._readers.guess.numbers import to_number
from labelplan._readers.join.offsets import placed
from labelplan._readers.marks import marks_in
from labelplan._readers.options import (
    MAX_CLASSES,
    HoldsSpansError,
    ReadOptions,
    as_flags,
    check_limit,
)
from labelplan._readers.parsed_file import EMPTY, Ids, Notes, ParsedFile

_MANY_CHANGES = 0.1  # of all answers
_GOLD_NAMES = ("adjudicator", "gold", "groundtruth")
_MOST_NAMED = 5


def gives_gold(annotator: str, adjudicator: str | None) -> bool:
    if adjudicator is not None and annotator.casefold() == adjudicator.strip().casefold():
        return True
    return name_key(annotator) in _GOLD_NAMES


def join_answers(
    parts: Sequence[ParsedFile],
    options: ReadOptions,
    notes: Notes,
    texts: Mapping[str, str] | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The labels in file order, and a row for each item that has gold.

    Spans are placed in the items' `texts`, or else in the first that the parts give.
    """
    answers = pd.concat(
        [part.answers.assign(part=number, typed=part.typed) for number, part in enumerate(parts)],
        ignore_index=True,
    )
    missing = list(options.missing or ())
    if options.is_multi_label:
        missing += [answer_of([code]) for code in missing]
    answers = _without_non_answers(answers, missing, notes)
    if options.is_spans:
        marked = pd.Series(placed(answers, parts, texts or {}, notes), answers.index, object)
        answers = _as_spans(answers.assign(label=marked)[marked.notna()], parts, missing, notes)
    else:
        _check_for_spans(answers, parts)
        answers = (_as_sets if options.is_multi_label else _as_classes)(answers, parts, notes)
    is_gold = answers["gold"] | _by_adjudicator(answers, options.adjudicator, notes)
    answers = answers.assign(gold=is_gold)
    labels = _latest(answers[~answers["gold"]], notes)
    _warn_of_near_names(labels["annotator"].unique(), notes)
    return labels, _agreed_gold(answers[answers["gold"]], notes)


def _as_classes(answers: pd.DataFrame, parts: Sequence[ParsedFile], notes: Notes) -> pd.DataFrame:
    spelled = merge_spellings(answers["label"].to_numpy(object), notes)
    answers = answers.assign(label=pd.Series(spelled, answers.index, object))
    returned = answers["part"].isin([at for at, one in enumerate(parts) if one.ids is Ids.RETURNED])
    _warn_of_misspellings(answers if returned.all() else answers[~returned], notes)
    known = set(answers.loc[~returned, "label"].unique())
    if known:
        _warn_of_new_classes(answers[~answers["label"].isin(known)], known, parts, notes)
    return answers


def _as_sets(answers: pd.DataFrame, parts: Sequence[ParsedFile], notes: Notes) -> pd.DataFrame:
    """Each answer as a list of its classes, each in its one spelling."""
    cells = answers["label"].to_numpy(object)
    classes = split_answers(pd.unique(cells))
    lists = pd.Series(each_distinct(cells, classes.__getitem__), answers.index, object)
    named = answers[["item", "annotator", "part"]].assign(label=lists).explode("label").dropna()
    spelling = dict(zip(named["label"], _as_classes(named, parts, notes)["label"], strict=True))
    if whole := {
        name for cell in classes if cell[0] != "[" for name in classes[cell] if "," in name
    }:
        notes.warnings.append(
            f"Read {listed(sorted(whole))} as one class each, comma and all. If a comma parts "
            "two classes, write ; there."
        )
    joined = each_distinct(cells, lambda cell: answer_of(spelling[name] for name in classes[cell]))
    return answers.assign(label=pd.Series(joined, answers.index, object))


def _check_for_spans(answers: pd.DataFrame, parts: Sequence[ParsedFile]) -> None:
    for label in answers["label"].unique():
        if label.startswith(("[[", "[{", "[(")) and marks_in(structured(label)):
            raise HoldsSpansError(parts[answers["part"][answers["label"] == label].iloc[0]].source)


def _as_spans(
    answers: pd.DataFrame, parts: Sequence[ParsedFile], missing: Sequence[str], notes: Notes
) -> pd.DataFrame:
    """Types are spelled as classes are. An answer that has only `missing` types is no answer."""
    types = answers["label"].map(lambda own: [span.type for span in own])
    codes = set(map(class_key, missing))
    declined = np.array(
        [bool(codes and own) and codes >= {*map(class_key, own)} for own in types], bool
    )
    notes.dropped[f"no answer ({listed(missing)})"] += int(declined.sum())
    answers = answers[~declined]
    named = answers[["item", "annotator", "part"]].assign(label=types).explode("label").dropna()
    remedy = "Check that the third part of each span is its type."
    check_limit(named["label"].nunique(), MAX_CLASSES, "The spans have {} types", remedy)
    spelling = dict(zip(named["label"], _as_classes(named, parts, notes)["label"], strict=True))
    written = cache(
        lambda *own: tags.answer_of(one._replace(type=spelling[one.type]) for one in own)
    )
    labels = [written(*own) for own in answers["label"]]
    return answers.assign(label=pd.Series(labels, answers.index, object))


def _without_non_answers(
    answers: pd.DataFrame, missing: Sequence[str], notes: Notes
) -> pd.DataFrame:
    labels, typed = answers["label"].to_numpy(object), answers["typed"].to_numpy(bool)
    marks = non_answers(labels[typed], labels[~typed], missing)
    marked = answers["label"].isin(marks).to_numpy()
    empty = ~each_distinct(labels, tidy).astype(bool)
    notes.dropped[EMPTY] += int(empty.sum())
    if marks:
        notes.dropped[f"no answer ({listed(sorted(set(map(tidy, marks))))})"] += int(marked.sum())
    return answers.drop(index=answers.index[marked | empty])


def _by_adjudicator(
    answers: pd.DataFrame, adjudicator: str | None, notes: Notes
) -> "pd.Series[bool]":
    people = [name for name in answers["annotator"].unique() if name]
    named = [name for name in people if gives_gold(name, adjudicator)]
    if adjudicator and adjudicator.strip().casefold() not in map(str.casefold, named):
        notes.warnings.append(
            f'No answer is by the adjudicator "{adjudicator}". They are by: {listed(people)}.'
        )
    if named:
        notes.columns["adjudicator"] = ", ".join(named)
        notes.warnings.append(f"Read the answers of {listed(named)} as gold and not as labels.")
    return answers["annotator"].isin(named)


def _latest(answers: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    """One answer for an item and an annotator: the latest by time, otherwise the last row."""
    people, names = pd.factorize(answers["annotator"].to_numpy(object))
    keys = pd.factorize(answers["item"].to_numpy(object))[0].astype(np.int64) * len(names) + people
    repeated = pd.Series(keys).duplicated(keep=False).to_numpy()
    if not repeated.any():
        return answers
    rivals = answers[repeated].assign(key=keys[repeated])
    rivals["when"] = _moments(rivals["time"].to_numpy(object))
    untimed = rivals["when"].isna().groupby(rivals["key"]).transform("any")
    rivals = rivals.assign(when=rivals["when"].mask(untimed, 0)).sort_values("when", kind="stable")
    stale = rivals.duplicated("key", keep="last")
    repeats = int(rivals.duplicated(["key", "label"]).sum())
    notes.dropped["exact repeat"] += repeats
    notes.dropped["changed answer"] += int(stale.sum()) - repeats
    if (changed := int(stale.sum()) - repeats) > max(_MANY_CHANGES * len(answers), 2):
        notes.warnings.append(
            f"{changed:,} answers were replaced by a later one from the same annotator. If people "
            "share an account, or the rows answer several questions, check --annotator and --task."
        )
    return answers.drop(index=rivals.index[stale])


def _moments(times: Cells) -> Floats:
    """Seconds since 1970, or NaN. Only ISO dates count, since 01/02/2024 has two readings."""
    numbers = each_distinct(times, to_number).astype(float)
    dates = pd.to_datetime(pd.Series(times), format="ISO8601", errors="coerce", utc=True)
    seconds = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(float)
    return np.where(np.isnan(numbers), seconds, numbers)


def _agreed_gold(gold: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    """Gold from the last source that gives any for an item, unless that source is in two minds."""
    named = gold["annotator"] != ""
    gold = pd.concat([gold[~named], _latest(gold[named], notes)])
    gold = gold.sort_values("part", kind="stable").drop_duplicates(["item", "label"], keep="last")
    if not gold["item"].duplicated().any():
        return gold
    current = gold["part"] == gold.groupby("item")["part"].transform("max")
    notes.dropped["gold replaced by a later file"] += int((~current).sum())
    conflict = gold[current].duplicated("item", keep=False)
    notes.dropped["conflicting gold"] += int(conflict.sum())
    return gold[current][~conflict]


def _warn_of_near_names(people: Sequence[str], notes: Notes) -> None:
    alike: defaultdict[str, list[str]] = defaultdict(list)
    for name in people:
        alike[name.casefold()].append(name)
    if twins := [name for names in alike.values() if len(names) > 1 for name in names]:
        notes.warnings.append(
            f"Some annotators' names differ only in case, and are read as different people: "
            f"{listed(twins)}. Spell them alike if they are the same."
        )


def _warn_of_new_classes(
    new: pd.DataFrame, known: set[str], parts: Sequence[ParsedFile], notes: Notes
) -> None:
    """`new` has the answers of returned batches whose classes the pilot lacks."""
    by_class = list(new.groupby("label", sort=False))
    for label, own in by_class[:_MOST_NAMED]:
        nearest = nearest_name(str(label), known)
        slip = f'a slip for "{nearest}"' if nearest else "a slip"
        notes.warnings.append(
            f'{parts[own["part"].iloc[0]].source} has a class that the pilot lacks: "{label}", on '
            f'{len(own):,} of the rows, first for the item "{own["item"].iloc[0]}". It is read as '
            f"a new class. If it is {slip}, correct it."
        )
    if len(by_class) > _MOST_NAMED:
        notes.warnings.append(f"Returned batches have {len(by_class):,} new classes in all.")


def _warn_of_misspellings(answers: pd.DataFrame, notes: Notes) -> None:
    """A class that only one person uses, and that is a slip of the keys away from the others'."""
    users = answers.drop_duplicates(["annotator", "label"]).groupby("label")["annotator"].agg(list)
    if len(users) > MAX_CLASSES:
        return
    uses = answers["label"].value_counts()
    for label, (person, *more) in users.items():
        others = [] if more else [str(one) for one, own in users.items() if own != [person]]
        meant = [one for one in others if is_slip_for(str(label), one)]
        if meant and (len(users[meant[0]]) > 1 or uses[meant[0]] >= uses[str(label)]):
            notes.warnings.append(
                f'Only "{person or "gold"}" uses the class "{label}". If it is a misspelling of '
                f'"{meant[0]}", add {as_flags({"rename": {label: meant[0]}})}.'
            )
