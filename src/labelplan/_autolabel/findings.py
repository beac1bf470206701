"""What a run of autolabel did and cost, or what a dry run expects."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from labelplan._core.basis import Basis


@dataclass(frozen=True, kw_only=True)
class AutolabelFindings:
    """Amounts are None without the prices of tokens."""

    annotator: str
    base_url: str
    dry_run: bool
    items: int
    labelled: int
    reused: int  # items whose answer an earlier run paid for
    to_ask: int  # distinct texts that another run would send
    by_class: Mapping[str, int]
    missing: Mapping[str, int]  # reason -> items
    with_confidence: int
    stopped: str = ""  # why the run ended early
    input_tokens: int  # of all these items' answers, from any run
    output_tokens: int
    cost: float | None  # of those tokens
    spent: float | None  # the part of the cost that is this run's
    price: float | None  # of one label, for --llm
    cost_to_finish: float | None  # likely, of the texts still to ask
    cost_to_finish_at_most: float | None
    prompt: tuple[str, ...]  # the instructions, then the first item's message
    basis: Basis = field(default_factory=Basis)
