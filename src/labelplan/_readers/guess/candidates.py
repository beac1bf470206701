"""A way to read a plain table's labels, with the evidence for it and any check that it fails."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from labelplan._core.names import class_key
from labelplan._readers.guess.columns import Classes
from labelplan._readers.guess.table import Table
from labelplan._readers.guess.votes import counted_classes, listed_votes
from labelplan._readers.options import Keywords


class Evidence(IntEnum):
    NONE = 0  # it may be suggested, but is never read unasked
    CONTENT = 1
    NAME = 2  # such as "category"
    SUMMED_UP = 3  # a column of labels only sums these up
    PLAIN_NAME = 4  # "label"
    SEVERAL_NAMES = 6  # such as "rater 1" and "rater 2", or "votes" over lists of them


@dataclass(frozen=True)
class Candidate:
    role: str  # label, annotators, votes or counts
    columns: Sequence[str]
    evidence: int = Evidence.NONE
    flaw: str = ""  # the check that it fails
    varies: bool = True  # between annotators, or between items where there is one annotator
    agreement: float = 0  # beyond chance; 1 for votes and counts, which are known by agreeing
    are_questions: bool = False  # its columns more likely are, and each is a candidate too

    @property
    def keywords(self) -> Keywords:
        single = self.role in ("label", "votes")
        return {self.role: self.columns[0] if single else list(self.columns)}

    def classes(self, table: Table) -> Classes:
        if self.role == "counts":
            names = counted_classes(self.columns) if len(self.columns) > 1 else []
            return Counter(map(class_key, names))
        if self.role == "votes":
            return listed_votes(table.document, self.columns[0])
        return table.columns.classes(*self.columns)


def evidence_of_ticks(table: Table) -> Evidence:
    """Tick boxes beside other labels or gold, or in a table without text, may be features."""
    roles = table.roles
    alone = roles.text and not roles.gold and not table.named_labels
    return Evidence.CONTENT if roles.annotator or alone else Evidence.NONE
