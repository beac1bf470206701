"""Which of the dealt rows have come back, and what each costs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from labelplan._core.model_names import MODEL_PREFIX
from labelplan._project.answers import Answer, Classes
from labelplan._project.findings import Query
from labelplan._project.rounds import Round, Row
from labelplan._readers.join.answers import gives_gold

BACK, OUT, CANCELLED = "back", "out", "cancelled"
NOT_DEALT = 0  # the round of an answer that nobody asked for, which is used and not charged
_ANSWER_COLUMNS = ["label", "seconds", "confidence"]

_Key: TypeAlias = tuple[str, str]  # an item, and an annotator without letter case


def dealt_rows(rounds: Sequence[Round]) -> pd.DataFrame:
    """The fields of `Row`, with the `round`, the `place` in it, and `state`: out or cancelled."""
    records = []
    for number, dealt in enumerate(rounds, 1):
        cancelled = set(dealt.cancelled)
        records += [
            (*row, number, place, CANCELLED if place in cancelled else OUT, dealt.item_price)
            for place, row in enumerate(dealt.rows)
        ]
    table = pd.DataFrame(records, columns=[*Row._fields, "round", "place", "state", "item_price"])
    types = {"price": float, "item_price": float, "test": bool, "round": int, "place": int}
    return table.astype(dict.fromkeys(table.columns, object) | types)


def settle(
    dealt: pd.DataFrame, answers: Sequence[Answer], classes: Classes, collected: Collection[str]
) -> tuple[pd.DataFrame, list[Query]]:
    """The dealt rows and then the undealt answers, with `label`, `seconds`, `confidence`, `cost`.

    An answer that comes after its row was cancelled is used and paid for. `collected` holds the
    items that cost nothing to collect, as they were labelled before the project.
    """
    by_row, undealt = _match(dealt, answers)
    queries: list[Query] = []
    agreed = {row: one for row, own in by_row.items() if (one := _agreed(own, classes, queries))}
    extra = [one for own in undealt if (one := _agreed(own, classes, queries))]

    back = pd.DataFrame(list(agreed.values()), index=list(agreed), columns=Answer._fields)
    table = dealt.join(back[_ANSWER_COLUMNS].astype({"seconds": float, "confidence": float}))
    table.loc[back.index, "state"] = BACK
    table.loc[back.index, "annotator"] = back["annotator"].where(back["annotator"] != "", "gold")
    by_model = table["annotator"].str.startswith(MODEL_PREFIX).astype(bool)
    measured = back["cost"].astype(float).reindex(table.index).where(by_model)
    table["cost"] = measured.fillna(table["price"]) + _collecting(table, collected)
    if extra:
        table = pd.concat([table, _undealt_rows(extra)], ignore_index=True)
    return table.assign(label=table["label"].astype(object).fillna("")), queries


def _match(
    dealt: pd.DataFrame, answers: Iterable[Answer]
) -> tuple[dict[int, list[Answer]], list[list[Answer]]]:
    """Each answer goes to its annotator's own row, or else stands in for a colleague's."""
    own_rows: defaultdict[_Key, dict[int, int]] = defaultdict(dict)
    for row, (item, person, number) in enumerate(dealt[["item", "annotator", "round"]].to_numpy()):
        own_rows[item, person.casefold()][number] = row
    by_row: defaultdict[int, list[Answer]] = defaultdict(list)
    others: defaultdict[_Key, list[Answer]] = defaultdict(list)
    for answer in answers:
        key = answer.item, answer.annotator.casefold()
        if rows := own_rows.get(key):
            by_row[rows.get(answer.round, max(rows.values()))].append(answer)
        else:
            others[key].append(answer)

    taken, undealt = _stand_ins(dealt.drop(index=list(by_row)), others)
    return by_row | taken, undealt


def _stand_ins(
    waiting: pd.DataFrame, answers: Mapping[_Key, list[Answer]]
) -> tuple[dict[int, list[Answer]], list[list[Answer]]]:
    """Where two people owe an item, it is the row of the one whose other items it covers too."""
    free: defaultdict[tuple[str, bool], dict[str, int]] = defaultdict(dict)
    for row, item, person, step in waiting[["item", "annotator", "step"]].itertuples():
        if not person.startswith(MODEL_PREFIX):
            free[item, step == "adjudicate"][person] = row
    spare = {
        (item, person): {} if person.startswith(MODEL_PREFIX) else free[item, _is_verdict(own[0])]
        for (item, person), own in answers.items()
    }
    covered = Counter((person, absent) for (_, person), rows in spare.items() for absent in rows)
    taken, undealt = {}, []
    for (item, person), rows in spare.items():
        if rows:
            _, absent = max((covered[person, name], name) for name in rows)
            taken[rows.pop(absent)] = answers[item, person]
        else:
            undealt.append(answers[item, person])
    return taken, undealt


def _is_verdict(answer: Answer) -> bool:
    return answer.gold or gives_gold(answer.annotator, None)


def _agreed(answers: Sequence[Answer], classes: Classes, queries: list[Query]) -> Answer | None:
    """One person's answer for one item, from however many copies of their file.

    Dates on files do not survive copying or git, so they cannot say which of two is the later.
    """
    valid = {answer.label: answer for answer in answers if answer.label is not None}
    if len(valid) == 1:
        return valid.popitem()[1]
    if valid:
        first, second = list(valid.values())[:2]
        other = f"{second.file}, row {second.row}" if second.row else second.file
        problem = (
            f'{first.annotator} gives "{first.item}" the label "{first.written}" here and '
            f'"{second.written}" in {other}. Remove the older answer, or the older file.'
        )
        queries.append(Query(first.file, first.row or None, problem))
    for answer in () if valid else answers:
        which = "" if answer.row else f'For the item "{answer.item}", '
        queries.append(
            Query(answer.file, answer.row or None, which + classes.complaint(answer.written))
        )
    return None


def _collecting(table: pd.DataFrame, collected: Collection[str]) -> "pd.Series[float]":
    """An item's price is paid once, with the first of its labels that comes back."""
    live = table[(table["state"] != CANCELLED) & ~table["item"].isin(collected)]
    first = live.sort_values("state", kind="stable").drop_duplicates("item")
    return first["item_price"].reindex(table.index, fill_value=0.0)


def _undealt_rows(answers: Sequence[Answer]) -> pd.DataFrame:
    table = pd.DataFrame(answers)[["item", "annotator", *_ANSWER_COLUMNS]]
    steps = np.where([_is_verdict(answer) for answer in answers], "adjudicate", "")
    amounts = dict.fromkeys(["price", "item_price", "cost"], 0.0)
    return table.assign(
        step=steps, source="", picked="", test=False, round=NOT_DEALT, place=0, state=BACK
    ).assign(**amounts)
