"""The table of sources, which the reports of agreement and of a plan share."""

from collections.abc import Sequence

from labelplan._agreement.findings import SourceAgreement
from labelplan._report.page import Block, Table
from labelplan._report.wording import UNDEFINED, joined, money, percent


def sources_table(sources: Sequence[SourceAgreement]) -> list[Block]:
    rows = [
        [
            own.source,
            "; ".join(
                f"{c.label} ({percent(c.share, 0)} for {percent(c.expected, 0)})"
                for c in own.overused
            ),
            percent(own.accuracy, 0),
            UNDEFINED if own.low is None else f"{percent(own.low, 0)} to {percent(own.high, 0)}",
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
    header = ["Source", "Over-uses", "Right", "90% range", "Items judged", "Price"]
    return [Table(header, rows, text_columns=2, note=note)] if rows else []
