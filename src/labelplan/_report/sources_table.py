"""The table of sources, which the reports of agreement and of a plan share."""

from collections.abc import Sequence

from labelplan._agreement.findings import MissedClass, SourceAgreement
from labelplan._agreement.wording import name_class
from labelplan._core.wording import UNDEFINED, joined, money, percent
from labelplan._report.page import Block, Table


def sources_table(sources: Sequence[SourceAgreement]) -> list[Block]:
    rows = [
        [
            own.source,
            percent(own.accuracy, 0),
            UNDEFINED if own.low is None else f"{percent(own.low, 0)} to {percent(own.high, 0)}",
            percent(own.baseline, 0),
            f"{own.items_judged:,}",
            "not given" if own.price is None else money(own.price),
        ]
        for own in sources
    ]
    by_peers = [own.source for own in sources if own.against != "gold"]
    note = "A label is right where it equals gold."
    if by_peers:
        who = "Every source" if len(by_peers) == len(sources) else joined(by_peers)
        note = (
            f"{who} is scored against other people's labels, for want of a fair sample of gold. "
            "Their errors count against it, so its true accuracy is probably higher."
        )
    note += ' "Constant" is what the best answer that ignores the item would get.'
    header = ["Source", "Right", "90% range", "Constant", "Items judged", "Price"]
    habits = [f"{own.source} {joined(found)}." for own in sources if (found := _habits(own))]
    return [Table(header, rows, note=note), habits] if rows else []


def missed_class(missed: MissedClass) -> str:
    name = name_class(missed.task, missed.label)
    if missed.items < 2:  # a few judges' stray labels
        return f"finds {name} {percent(missed.found / missed.items, 0)} of the time"
    return f"finds {missed.found:,.0f} of the {missed.items:,.0f} items of {name}"


def _habits(source: SourceAgreement) -> list[str]:
    overused = [
        f'"{c.label}" ({percent(c.share, 0)} of its labels, where {percent(c.expected, 0)} are due)'
        for c in source.overused
    ]
    found = [missed_class(source.missed)] if source.missed else []
    return [*found, f"over-uses {joined(overused)}"] if overused else found
