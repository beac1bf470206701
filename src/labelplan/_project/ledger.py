"""Where each dealt row stands, who is paid for it, and how much."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from labelplan._core.pilot import GOLD_ANNOTATOR, is_model
from labelplan._jobs.team import Row
from labelplan._project.inbox import is_verdict
from labelplan._project.record import Answer, Record

# A queried row is paid for like one that is back, and waited for like one that is out.
BACK, QUERIED, OUT, CANCELLED = "back", "queried", "out", "cancelled"
NOT_DEALT = 0  # the round of an answer that nobody asked for, which is used and not charged
DIGITS = 9  # of an amount, beyond which there is only the noise of adding
_TEXTS, _NUMBERS = ["written", "file", "query", "problem"], ["seconds", "confidence"]
_COUNTS = ["line", "max_tokens"]


def dealt_rows(record: Record) -> pd.DataFrame:
    """The fields of `Row` by its id, with `round`, `item_price` and whether it was `cancelled`."""
    rounds = record.rounds
    table = pd.DataFrame(
        [(*row, dealt.number, dealt.item_price) for dealt in rounds for row in dealt.rows],
        pd.Index([one.row_id(at) for one in rounds for at in range(len(one.rows))], dtype=object),
        [*Row._fields, "round", "item_price"],
    )
    types = {"price": float, "item_price": float, "test": bool, "round": int}
    table = table.astype(dict.fromkeys(table.columns, object) | types)
    return table.assign(cancelled=table.index.isin({*record.cancelled, *record.skipped}))


def settle(
    record: Record, dealt: pd.DataFrame, answers: Sequence[Answer], collected: Collection[str]
) -> pd.DataFrame:
    """The dealt rows and then the undealt answers, with what came back, `state` and the money.

    `spent` is what a row has cost, `committed` what it will, `collecting` the part of either that
    is its item's price, and `metered` the part that comes from a count of tokens. An answer that
    comes after its row was cancelled is used and paid for.
    `collected` holds the items that were labelled before the project.
    """
    held, extra = _holders(credited(answers, dealt["annotator"].unique()), dealt)
    back = pd.DataFrame(held, [one.row for one in held], list(Answer._fields))
    table = dealt.join(back[_TEXTS + _NUMBERS + _COUNTS])
    table["state"] = np.where(table["cancelled"], CANCELLED, OUT)
    table.loc[back.index, "state"] = BACK
    table.loc[back.index, "annotator"] = back["annotator"].replace("", GOLD_ANNOTATOR)
    table = table.assign(**_money(record, table, collected))
    if extra:
        table = pd.concat([table, _undealt_rows(extra)])
    table[_TEXTS] = table[_TEXTS].astype(object).fillna("")
    table[_COUNTS] = table[_COUNTS].astype(float).fillna(0).astype(int)
    return table.astype(dict.fromkeys(_NUMBERS, float))


def total(amounts: Iterable[float]) -> float:
    return round(math.fsum(amounts), DIGITS)


def measured_prices(work: pd.DataFrame) -> dict[str, float]:
    """What each model's tokens cost for one answer, in the last round that counted them."""
    if not work["metered"].any():
        return {}
    counted = work[(work["metered"] > 0) & (work["state"] == BACK)]
    last = counted[counted["round"] == counted.groupby("annotator")["round"].transform("max")]
    means = last.groupby("annotator")["metered"].mean()
    return {str(model): float(f"{mean:.6g}") for model, mean in means.items()}


def with_models_repriced(work: pd.DataFrame, money: float) -> pd.DataFrame:
    """A model's open rows at their real price, but within `money`, where `autolabel` will stop."""
    is_open = is_model(work) & (work["state"] == OUT)
    real = work["annotator"].map(measured_prices(work)).astype(float)
    committed = work["committed"] + (real - work["price"]).where(is_open).fillna(0)
    room = max(money - total(work["spent"]) - total(committed[~is_open]), 0)
    if (wanted := total(committed[is_open])) > room:
        committed = committed.mask(is_open, committed * room / wanted)
    return work.assign(committed=committed)


def credited(answers: Sequence[Answer], people: Collection[str]) -> Iterator[Answer]:
    """Each answer under the name of whoever gave it, which in a tool only the account shows.

    An account is a person's if it bears their name, or if it answered most of their tasks.
    """
    uses = Counter((one.annotator, one.account) for one in answers if one.account)
    main = {person: account for (person, account), _ in reversed(uses.most_common())}
    owners = {own: who for (who, own), _ in reversed(uses.most_common()) if main[who] == own}
    named = {person.casefold(): person for person in people}
    for answer in answers:
        if account := answer.account:
            is_own = main[answer.annotator] == account
            usual = answer.annotator if is_own else owners.get(account, account)
            name = named.get(account.casefold()) or named.get(account.casefold().split("@")[0])
            answer = answer._replace(annotator=name or usual)
        yield answer


def _holders(answers: Iterable[Answer], dealt: pd.DataFrame) -> tuple[list[Answer], list[Answer]]:
    """The answer that each row pays for, which is its own annotator's if any is, and the rest."""
    asked = dict(zip(dealt.index, dealt["annotator"].str.casefold(), strict=True))
    by_row: defaultdict[str, dict[str, Answer]] = defaultdict(dict)
    held, extra = [], []
    for answer in answers:
        if answer.row in asked:
            by_row[answer.row][answer.annotator.casefold()] = answer
        else:
            extra.append(answer)
    for row, own in by_row.items():
        held.append(own.pop(asked[row] if asked[row] in own else next(iter(own))))
        extra += own.values()
    return held, extra


def _money(
    record: Record, table: pd.DataFrame, collected: Collection[str]
) -> dict[str, "pd.Series[float]"]:
    """A row's first answer fixes its cost, so no later edit is paid for or refunded."""
    first = {answer.row: answer for answer in reversed(record.answers)}
    in_file = table.index.isin([row for row, answer in first.items() if answer.file])
    stated = pd.Series({row: one.cost for row, one in first.items() if one.file}, dtype=float)
    stated = stated.reindex(table.index).where(is_model(table))
    bills = pd.DataFrame(record.bills, columns=["row", "cost", "at_most", "tokens"])
    billed, metered = (
        own.groupby("row")["cost"].sum().astype(float).reindex(table.index, fill_value=0.0)
        for own in (bills, bills[bills["tokens"].notna()])
    )
    # An item's price is paid once, with the first of its labels that comes back.
    live = table[(table["state"] != CANCELLED) & ~table["item"].isin(collected)]
    earliest = live.sort_values("state", kind="stable").drop_duplicates("item")
    collecting = earliest["item_price"].reindex(table.index, fill_value=0.0)
    is_back, is_out = table["state"] == BACK, table["state"] == OUT
    return {
        "spent": stated.fillna(table["price"]) * in_file + billed + collecting * is_back,
        "committed": (table["price"] + collecting) * is_out,
        "collecting": collecting,
        "metered": stated.fillna(0) + metered,
    }


def _undealt_rows(answers: Sequence[Answer]) -> pd.DataFrame:
    ids = [f"{NOT_DEALT}-{place}" for place in range(len(answers))]
    table = pd.DataFrame(answers, ids)[["item", "annotator", *_TEXTS, *_NUMBERS, *_COUNTS]]
    steps = np.where([is_verdict(answer) for answer in answers], "adjudicate", "")
    return table.assign(
        **dict.fromkeys(
            ["price", "item_price", "spent", "committed", "collecting", "metered"], 0.0
        ),
        **dict.fromkeys(["source", "picked", "replaces"], ""),
        step=steps,
        test=False,
        round=NOT_DEALT,
        cancelled=False,
        state=BACK,
    )
