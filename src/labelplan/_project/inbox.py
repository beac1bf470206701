"""What the files in the rounds' folders add to the record.

Dates on files do not survive copying or git. So an answer is known to be the later only where
the record shows that its file used to say something else, or where the older file is gone.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import pandas as pd

from labelplan._core.names import MODEL_PREFIX, class_key
from labelplan._project.classes import ClassList
from labelplan._project.record import Answer, Record, Slot
from labelplan._readers.join.answers import gives_gold

Found = Sequence[tuple[int, Answer]]  # each after the round that its file belongs to


def standing_answers(record: Record) -> dict[Slot, Answer]:
    return {answer.slot: answer for answer in record.answers if not answer.is_copy}


def is_verdict(answer: Answer) -> bool:
    return answer.gold or gives_gold(answer.annotator, None)


def take_in(record: Record, dealt: pd.DataFrame, found: Found, classes: ClassList) -> list[Answer]:
    """Record what is new, and return the answers that stand, each where it can now be found.

    One that another file contradicts has a `query`, for as long as both files are there.
    """

    def meaning(answer: Answer) -> tuple[str | None, str]:
        label = None if answer.query else classes.meant_by(answer.written)
        return label, class_key(answer.written) if label is None else ""

    skips = {one.row: one for _, one in found if one.action}
    found = [(number, one) for number, one in found if not one.action]
    standing = standing_answers(record)
    before = {(one.file, one.giver): one for one in record.answers}
    versions = {(one.slot, one.digest) for one in record.answers}
    known = [(before.get((one.file, one.giver)), number, one) for number, one in found]
    new = list(_with_rows(record, dealt, [(n, one) for old, n, one in known if old is None]))
    answers = [one._replace(row=old.row) for old, _, one in known if old] + new
    present = {(one.slot, meaning(one)): one for one in reversed(answers)}
    rivals = {}
    for answer in answers:
        old, now = before.get((answer.file, answer.giver)), standing.get(answer.slot)
        if old and (old.written, old.query) == (answer.written, answer.query):
            continue
        if now:
            is_edit = old is not None and meaning(old) == meaning(now)
            is_stale = old is None and (answer.slot, answer.digest) in versions
            is_upheld = meaning(now)[0] is not None and (now.slot, meaning(now)) in present
            is_contest = is_upheld and not is_edit
            is_same = meaning(answer) == meaning(now) and (old is None or old.file != now.file)
            if is_same or is_stale or (is_contest and meaning(answer)[0] is None):
                record.add_answer(answer._replace(is_copy=True))
                continue
            if is_contest:
                rivals[answer.slot] = answer
                continue
        record.add_answer(answer)
        standing[answer.slot] = answer
    settled = {*record.cancelled, *record.skipped, *(one.row for one in standing.values())}
    for row in sorted(skips.keys() - settled):
        record.add_answer(skips[row])
    for slot, answer in standing.items():
        place = present.get((slot, meaning(answer)), answer)
        query = _contradiction(answer, rivals[slot]) if slot in rivals else answer.query
        standing[slot] = answer._replace(file=place.file, line=place.line, query=query)
    return list(standing.values())


def _contradiction(first: Answer, second: Answer) -> str:
    other = f"{second.file}, row {second.line}" if second.line else second.file
    return (
        f'{first.annotator} gives "{first.item}" the label "{first.written}" here and '
        f'"{second.written}" in {other}. Remove the older answer, or the older file.'
    )


def _with_rows(record: Record, dealt: pd.DataFrame, found: Found) -> Iterator[Answer]:
    """Each answer with its annotator's own row, or else with the colleague's that it covers."""
    if not found:
        return
    answered = {answer.row for answer in record.answers}
    stood_in = {answer.giver: answer.row for answer in record.answers}
    rows = _open_to_answers(dealt[dealt["item"].isin({one.item for _, one in found})], answered)
    own: defaultdict[tuple[str, str], list[tuple[int, str, str]]] = defaultdict(list)
    for row, item, person, number, step in rows[
        ["item", "annotator", "round", "step"]
    ].itertuples():
        own[item, person.casefold()].append((number, row, step))
    others = []
    for number, answer in found:
        asked = own.get((answer.item, answer.annotator.casefold()), [])
        if asked := [one for one in asked if one[2] == "adjudicate" or not answer.gold]:
            row = max([one for one in asked if one[0] <= number] or asked[:1])[1]
        elif (row := stood_in.get(answer.giver)) is None:
            others.append(answer)
            continue
        answered.add(row)
        yield answer._replace(row=row)
    yield from _stand_ins(rows[~rows.index.isin(answered)], others)


def _open_to_answers(dealt: pd.DataFrame, answered: set[str]) -> pd.DataFrame:
    """A row that was cancelled and dealt to the same person again is one job, and is paid once."""
    is_dealt_again = dealt.duplicated(["item", "annotator"], keep="last")
    return dealt[~(is_dealt_again & dealt["cancelled"] & ~dealt.index.isin(answered))]


def _stand_ins(waiting: pd.DataFrame, answers: Sequence[Answer]) -> Iterator[Answer]:
    """Where two people owe an item, it is the row of the one whose other items it covers too."""
    free: defaultdict[tuple[str, bool], dict[str, tuple[bool, str]]] = defaultdict(dict)
    columns = ["item", "annotator", "step", "cancelled"]
    for row, item, person, step, cancelled in waiting[columns].itertuples() if answers else ():
        if not person.startswith(MODEL_PREFIX):
            free[item, step == "adjudicate"][person] = not cancelled, row
    spare = {
        one.giver: {} if one.annotator.startswith(MODEL_PREFIX) else free[one.item, is_verdict(one)]
        for one in answers
    }
    covered = Counter((giver[1], absent) for giver, rows in spare.items() for absent in rows)
    taken = dict.fromkeys(spare, "")
    for giver, rows in spare.items():
        if rows:
            *_, absent = max((rows[name][0], covered[giver[1], name], name) for name in rows)
            taken[giver] = rows.pop(absent)[1]
    yield from (answer._replace(row=taken[answer.giver]) for answer in answers)
