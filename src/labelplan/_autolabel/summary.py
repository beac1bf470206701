"""From the cached attempts to a table of answers, with what they cost or would."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from labelplan._autolabel.cache import Attempt, Problem
from labelplan._autolabel.labeller import Labeller
from labelplan._autolabel.prompt import BYTES_PER_TOKEN, instructions, likely_tokens, most_tokens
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
    unplaced_quotes: int = 0  # of spans: not in the text, or in several places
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


CONFIDENCE_DIGITS = 6
_ASK_AGAIN = "The same command asks again for just these."
_REMEDIES = {
    Problem.NO_CLASS: "Clearer guidelines or a larger model may help.",
    Problem.NO_PLACE: "A larger model may copy the words more exactly.",
    Problem.CUT_SHORT: "The model used all of --max-tokens, which limits what a reply may cost.",
    Problem.FILTERED: "",
    Problem.TOO_LONG: "Shorten these texts, or give the server a longer context.",
    Problem.GIVEN_UP: "",
    Problem.EMPTY: _ASK_AGAIN,
    Problem.REFUSED: _ASK_AGAIN,
    Problem.FAILED: _ASK_AGAIN,
}


@dataclass(frozen=True)
class Standing:
    """How far the items have got, over all runs."""

    labeller: Labeller
    questions: Sequence[str]  # for each item
    history: Mapping[str, Sequence[Attempt]]  # for each distinct question

    @cached_property
    def attempts(self) -> list[Attempt]:
        return [attempt for own in self.history.values() for attempt in own]

    @cached_property
    def latest(self) -> list[Attempt]:
        """For each item."""
        return [self._latest(question) for question in self.questions]

    @cached_property
    def to_ask(self) -> list[str]:
        limit = self.labeller.max_tokens
        return [one for one in self.history if not self._latest(one).is_reused(limit)]

    @property
    def used(self) -> tuple[int, int]:
        return _total(attempt.used for attempt in self.attempts)

    @property
    def cost_at_most(self) -> float:
        return self.labeller.cost(*_total(attempt.at_most for attempt in self.attempts))

    def _latest(self, question: str) -> Attempt:
        if not question:
            return Attempt(problem=Problem.NO_TEXT)
        own = self.history[question]
        return own[-1] if own else Attempt(problem=Problem.NOT_ASKED)


def answers_table(items: pd.DataFrame, now: Standing) -> pd.DataFrame:
    limit = now.labeller.max_tokens
    confidence = pd.Series([attempt.confidence for attempt in now.latest], dtype=float)
    return pd.DataFrame(
        {
            "item": items["item"].tolist(),
            "annotator": now.labeller.annotator,
            "label": [attempt.label for attempt in now.latest],
            "confidence": confidence.round(CONFIDENCE_DIGITS),
            "problem": [attempt.problem.value for attempt in now.latest],
            "retry": [
                one.problem is not Problem.NO_TEXT and not one.is_final(limit) for one in now.latest
            ],
        }
    )


def summarise(
    before: Standing, now: Standing, *, dry_run: bool = False, stopped: str = ""
) -> AutolabelFindings:
    labeller, unanswered = now.labeller, set(before.to_ask)
    labels = Counter(attempt.label for attempt in now.latest if attempt.label)
    named = Counter(name for label in labels.elements() for name in labeller.kind.named_in(label))
    cost = labeller.cost(*now.used)
    likely, at_most = _cost_to_finish(now)

    def priced(amount: float) -> float | None:
        return amount if labeller.is_priced else None

    price = cost / labels.total() if labels else None
    if dry_run and now.to_ask:
        price = (cost + likely) / sum(map(bool, now.questions))
    return AutolabelFindings(
        annotator=labeller.annotator,
        base_url=labeller.address,
        dry_run=dry_run,
        items=len(now.questions),
        labelled=labels.total(),
        reused=sum(bool(question) and question not in unanswered for question in now.questions),
        to_ask=len(now.to_ask),
        by_class={name: named[name] for name in labeller.classes},
        unplaced_quotes=sum(attempt.unplaced for attempt in now.latest),
        missing=dict(Counter(one.problem.value for one in now.latest if one.problem)),
        with_confidence=sum(attempt.confidence is not None for attempt in now.latest),
        stopped=stopped,
        input_tokens=now.used[0],
        output_tokens=now.used[1],
        cost=priced(cost),
        spent=priced(cost - labeller.cost(*before.used)),
        price=None if price is None else priced(price),
        cost_to_finish=priced(likely),
        cost_to_finish_at_most=priced(at_most),
        prompt=(instructions(labeller), next(iter(now.history))),
        basis=_token_basis(now, dry_run) + Basis(warnings=_warnings(now, stopped, dry_run)),
    )


def _total(pairs: Iterable[tuple[int, int]]) -> tuple[int, int]:
    listed = list(pairs)
    return sum(pair[0] for pair in listed), sum(pair[1] for pair in listed)


def _cost_to_finish(now: Standing) -> tuple[float, float]:
    labeller = now.labeller
    name = max(labeller.classes, key=len)
    labels = ((one, {"label": labeller.reply_format.likely(name, one)}) for one in now.to_ask)
    likely = _total(
        likely_tokens(labeller, one, json.dumps(label, ensure_ascii=False)) for one, label in labels
    )
    most = _total(most_tokens(labeller, one, labeller.max_tokens) for one in now.to_ask)
    return labeller.cost(*likely), labeller.cost(*most)


def _token_basis(now: Standing, dry_run: bool) -> Basis:
    replies = [attempt for attempt in now.attempts if any(attempt.used)]
    counted = sum(attempt.measured for attempt in replies)
    lost = sum(any(one.at_most) for one in now.attempts if not any(one.used))
    rule = f"a token is taken as {BYTES_PER_TOKEN} bytes, which is rough outside English"
    measured = {f"The server counted the tokens of {counted:,} of the replies.": counted}
    assumed = {
        f"The server gave no token counts for {len(replies) - counted:,} of the replies, so the "
        f"cost is an estimate: {rule}.": counted < len(replies),
        f"For the texts still to send, {rule}, and the model is taken to answer without thinking "
        "first. The upper limit allows a token for each byte, and all of --max-tokens.": dry_run,
        f"Requests that were lost on the way ({lost:,}) may have been billed. The cost leaves "
        "them out, and --max-cost counts them.": lost,
    }
    return Basis(
        measured=tuple(line for line, holds in measured.items() if holds),
        assumed=tuple(line for line, holds in assumed.items() if holds),
    )


def _warnings(now: Standing, stopped: str, dry_run: bool) -> tuple[str, ...]:
    lines = [f"Stopped early. {stopped} The answers so far are saved."] if stopped else []
    for problem, remedy in _REMEDIES.items():
        if own := [attempt for attempt in now.latest if attempt.problem is problem]:
            example = f'"{own[0].said}"' if own[0].is_reply else own[0].said
            count = f"No label for {len(own):,} of the items, as {problem.value}."
            lines.append(
                " ".join(filter(None, [count, example and f"For example: {example}", remedy]))
            )
    if unplaced := [
        attempt.unplaced for attempt in now.latest if attempt.label and attempt.unplaced
    ]:
        lines.append(
            f"In {len(unplaced):,} of the labels, quotes were left out ({sum(unplaced):,} in all), "
            "as they are not in the text or could be in several places."
        )
    cap = now.labeller.max_cost
    if dry_run and cap is not None and now.cost_at_most + _cost_to_finish(now)[0] > cap:
        lines.append("--max-cost will probably stop the run before every item is labelled.")
    return tuple(lines)
