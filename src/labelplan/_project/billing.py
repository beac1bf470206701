"""A project as the payer of a model: each request goes into the record as it ends."""

import math
from collections import defaultdict
from typing import Any

import pandas as pd

from labelplan._autolabel import Labeller, Payer
from labelplan._autolabel.cache import Attempt, History, Problem
from labelplan._autolabel.prompt import questions
from labelplan._autolabel.summary import CONFIDENCE_DIGITS
from labelplan._project.inbox import standing_answers
from labelplan._project.ledger import BACK, OUT, total
from labelplan._project.project import Project
from labelplan._project.record import Answer, Bill
from labelplan._replay.buying import ROUNDING


class ProjectPayer(Payer):
    """`items` are those to ask about: the model's open rows, and replies that lacked room."""

    def __init__(self, project: Project, labeller: Labeller) -> None:
        self._project, self._labeller, self._record = project, labeller, project.record
        own = project.live[
            project.live["annotator"].str.casefold() == labeller.annotator.casefold()
        ]
        was_cut = (own["state"] == BACK) & (own["problem"] == Problem.CUT_SHORT.value)
        rows = own[(own["state"] == OUT) | (was_cut & (own["max_tokens"] < labeller.max_tokens))]
        # A reply that was lost may have been billed, so its money is not there to spend.
        self._unsure = total(bill.at_most - bill.cost for bill in self._record.bills)
        self._money = project.left + total(rows["committed"]) - self._unsure
        self._money -= total(rows.loc[rows["state"] == OUT, "collecting"])
        if not labeller.is_priced:  # then only the price of a label can keep to the budget
            rows = rows[rows["price"].cumsum() <= max(self._money, 0) * (1 + ROUNDING)]
        self.unaffordable = int((own["state"] == OUT).sum() - (rows["state"] == OUT).sum())
        self.items = project.everything.items[project.everything.items["item"].isin(rows["item"])]
        asked = dict(zip(self.items["item"], questions(self.items), strict=True))
        self._rows: dict[str, Any] = {str(row.Index): row for row in rows.itertuples()}
        self._row_ids: defaultdict[str, list[str]] = defaultdict(list)  # by question
        for row, dealt in self._rows.items():
            self._row_ids[asked[dealt.item]].append(row)
        self._settled = {one.row: one for one in standing_answers(self._record).values()}

    def room(self, labeller: Labeller, saved: History) -> float:
        earlier = self._book_unrecorded(saved)
        if not labeller.is_priced:
            return math.inf
        cap = math.inf if labeller.max_cost is None else labeller.max_cost
        cap -= total(self._project.work["metered"]) + self._unsure
        self.limit = "--max-cost" if cap < self._money else "the project's budget"
        return min(cap, self._money) - earlier

    def pay(self, question: str, attempt: Attempt) -> None:
        self._bill(question, attempt)
        if attempt.is_final(self._labeller.max_tokens):
            for row in self._row_ids[question]:
                self._settle(row, attempt.label, attempt.confidence, attempt.problem.value)
        if any(attempt.at_most) or attempt.is_final(self._labeller.max_tokens):
            self._record.save()

    def settle_the_rest(self, answers: pd.DataFrame) -> None:
        """Those of `ask_model`'s answers that took no request, and so cost nothing."""
        settled = {one.item: one for one in answers[~answers["retry"]].itertuples()}
        for row, dealt in self._rows.items():
            found: Any = settled.get(dealt.item)
            if found:
                confidence = None if pd.isna(found.confidence) else found.confidence
                self._settle(row, found.label, confidence, found.problem)

    def _book_unrecorded(self, saved: History) -> float:
        """Version 1 left what an interrupted run had been billed among the saved replies alone."""
        bills = self._record.bills
        booked, count = {bill.row for bill in bills} | self._settled.keys(), len(bills)
        of_version_1 = [dealt.number for dealt in self._project.rounds if dealt.schema == 1]
        unbooked = {row for row, own in self._rows.items() if own.round in of_version_1} - booked
        for question, attempts in saved.items():
            for attempt in attempts if self._row_ids[question][0] in unbooked else ():
                self._bill(question, attempt)
        return total(bill.at_most for bill in bills[count:])

    def _bill(self, question: str, attempt: Attempt) -> None:
        labeller, rows = self._labeller, self._row_ids[question]
        for row in rows:
            if labeller.is_priced and any(attempt.at_most):
                cost, most = (
                    labeller.cost(*n) / len(rows) for n in (attempt.used, attempt.at_most)
                )
                self._record.add_bill(Bill(row, cost, most, attempt.used))
            elif (
                not labeller.is_priced
                and attempt.is_reply
                and attempt.is_final(labeller.max_tokens)
            ):
                price = self._rows[row].price
                self._record.add_bill(Bill(row, price, price))

    def _settle(self, row: str, label: str, confidence: float | None, problem: str) -> None:
        item, annotator = self._rows[row].item, self._rows[row].annotator
        room = self._labeller.max_tokens if problem == Problem.CUT_SHORT.value else 0
        answer = Answer(row, item, annotator, label, problem=problem, max_tokens=room)
        if (old := self._settled.get(row)) is None or old._replace(confidence=None) != answer:
            digits = None if confidence is None else round(float(confidence), CONFIDENCE_DIGITS)
            self._settled[row] = answer._replace(confidence=digits)
            self._record.add_answer(self._settled[row])
