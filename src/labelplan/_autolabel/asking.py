"""Items in, answers and their cost out. Nothing is written but the cache of answers."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import closing

import pandas as pd

from labelplan._autolabel.cache import AnswerCache, digest, open_cache
from labelplan._autolabel.cap import Cap, Payer
from labelplan._autolabel.findings import AutolabelFindings
from labelplan._autolabel.labeller import Labeller
from labelplan._autolabel.prompt import questions
from labelplan._autolabel.run import CAP_REACHED, Run
from labelplan._autolabel.server import Server
from labelplan._autolabel.summary import Progress, answers_table, summarise
from labelplan._core.errors import InputError


def ask_model(
    items: pd.DataFrame,
    labeller: Labeller,
    payer: Payer,
    progress: Callable[[int, int], None] | None = None,
) -> tuple[pd.DataFrame, AutolabelFindings]:
    """The model's answer to each row of `items`, which has the columns `item` and `text`.

    The table has `item`, `annotator`, `label` ("" if there is none), `confidence`, `problem` (why
    there is none) and `retry` (False once the row is settled, with a label or without).
    """
    asked = _questions(items)
    with open_cache(labeller) as cache, closing(Server(labeller)) as server:
        before = _progress(labeller, asked, cache)
        # By digest, so that a run that stops early has labelled a random sample. Texts that have
        # failed go last, so that they cannot stop every later run too.
        order = sorted(before.to_ask, key=lambda one: (len(before.history[one]), digest(one)))
        total = len(before.history)
        done = itertools.count(total - len(order) + 1)
        run = Run(labeller, server, cache, Cap(labeller, before.history, payer))
        run.ask_all(order, lambda: progress(next(done), total) if progress else None)
        now = _progress(labeller, asked, cache)
    if not any(one.is_reply or one.is_final(labeller.max_tokens) for one in now.attempts):
        raise InputError(_no_reply(now, run.stopped, payer.limit))
    return answers_table(items, now), summarise(before, now, stopped=run.stopped)


def estimate(items: pd.DataFrame, labeller: Labeller) -> AutolabelFindings:
    """The prompt and the likely cost. Nothing is sent."""
    asked = _questions(items)
    with open_cache(labeller) as cache:
        now = _progress(labeller, asked, cache)
    return summarise(now, now, dry_run=True)


def _questions(items: pd.DataFrame) -> list[str]:
    asked = questions(items)
    if not any(asked):
        raise InputError("The items have no text to show the model. Name its column with --text.")
    return asked


def _progress(labeller: Labeller, asked: Sequence[str], cache: AnswerCache) -> Progress:
    return Progress(labeller, asked, {one: cache.attempts(one) for one in asked if one})


def _no_reply(now: Progress, stopped: str, limit: str) -> str:
    said = next((attempt.said for attempt in now.latest if attempt.said), "")
    if stopped == CAP_REACHED.format(limit):
        return f"There is too little of {limit} to be sure of one answer. Raise it. {said}".strip()
    reason = stopped if said in stopped else f"{stopped} {said}".strip()
    return f'The server at "{now.labeller.address}" gave no answer. {reason}'
