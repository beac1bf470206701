"""The public results: findings, with what was read and the ways to view, write and open them."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
from pydantic import TypeAdapter

from labelplan._agreement import AgreementFindings
from labelplan._autolabel import AutolabelFindings
from labelplan._core.basis import Basis
from labelplan._core.errors import InputError
from labelplan._core.pilot import Reading
from labelplan._core.prices import current_currency, in_currency
from labelplan._core.wording import count
from labelplan._estimates.evaluation import EvaluationFindings
from labelplan._estimates.shares import ShareFindings
from labelplan._files.writing import write_files
from labelplan._forecast.findings import PlanFindings
from labelplan._options.keywords import with_keywords
from labelplan._project.project import Comment, StatusFindings
from labelplan._replay.findings import ReplayFindings
from labelplan._report.agreement_page import agreement_page
from labelplan._report.estimate_pages import evaluation_page, sample_page, shares_page
from labelplan._report.page import Block, Page, Section
from labelplan._report.plan_page import plan_page
from labelplan._report.replay_page import replay_page
from labelplan._report.terminal import page_text
from labelplan._report.work_pages import (
    autolabel_page,
    batch_page,
    in_project,
    status_page,
    summary_page,
    with_exchange,
)
from labelplan._rounds.round import BatchFindings

SCHEMA = 1  # of result.json. New keys with defaults keep it; anything else needs a migration.


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class _Shown:
    currency: str | None = field(default_factory=current_currency)


class Result(_Shown):
    """What every command returns. It prints as text, and shows as a report in a notebook."""

    schema: ClassVar[int] = SCHEMA
    command: ClassVar[str]
    reading: Reading

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints and result.json holds."""
        fields = adapter(type(self)).dump_python(self, mode="json")
        return {"schema": self.schema, "command": self.command, **fields}

    @classmethod
    def json_schema(cls) -> dict[str, Any]:
        """The JSON Schema of `to_dict()` for this kind of result."""
        found = adapter(cls).json_schema(mode="serialization")
        marks = {"schema": {"const": cls.schema}, "command": {"const": cls.command}}
        return found | {
            "properties": marks | found["properties"],
            "required": [*marks, *found["required"]],
        }

    def write(self, folder: str | PathLike[str]) -> list[Path]:
        """Write report.html, result.json and any curves and figures. Returns their paths.

        A file in the way that labelplan did not write, or that has changed, is set aside.
        """
        return write_files(Path(folder), self._files(), command=self.command)

    def to_text(self, *, details: bool = False) -> str:
        """What it prints. A plan or a status is cut to a short answer, unless with `details`."""
        is_short = self.command in (Plan.command, Status.command) and not details
        return page_text(self._page_with_keywords(), is_short=is_short)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        from labelplan._report.html import fragment

        return fragment(self._page_with_keywords())

    def _page(self) -> Page:
        raise NotImplementedError

    def _shown_page(self) -> Page:
        with in_currency(self.currency):
            return replace(self._page(), currency=self.currency)

    def _page_with_keywords(self) -> Page:
        """The page as a Python caller sees it. The JSON is the same for every caller."""
        users_text = (self.reading.sources, self.reading.columns)
        basis = getattr(self, "basis", Basis())
        notes = {*basis.measured, *basis.modelled, *basis.assumed}

        def reworded(line: str) -> str:
            return with_keywords(line, users_text)

        def with_notes(block: Block, section: Section) -> Block:
            if isinstance(block, str) and section.names_flags:
                return reworded(block)
            if isinstance(block, list):
                return [reworded(line) if line in notes else line for line in block]
            return block

        page = self._shown_page()
        sections = [
            replace(one, blocks=[with_notes(block, one) for block in one.blocks])
            for one in page.sections
        ]
        return replace(
            page,
            sections=sections,
            steps=[*map(reworded, page.steps)],
            details=[*map(reworded, page.details)],
            cautions=[one._replace(text=reworded(one.text)) for one in page.cautions],
            reading=reworded(page.reading),
        )

    def _json(self) -> str:
        """In ASCII, so that it passes through any console."""
        return json.dumps(self.to_dict(), allow_nan=False, indent=1)

    def _files(self) -> dict[str, bytes]:
        from labelplan._report.html import report_files

        return {**report_files(self._shown_page()), "result.json": f"{self._json()}\n".encode()}


# What writes, reads and describes a kind of result.
adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


@dataclass(frozen=True, kw_only=True, repr=False)
class Plan(Result, PlanFindings):
    """What to buy, what it will score, and how sure that is."""

    command = "plan"
    reading: Reading

    def _page(self) -> Page:
        return (sample_page if self.sample else plan_page)(self, self.reading)


@dataclass(frozen=True, kw_only=True, repr=False)
class Replay(Result, ReplayFindings):
    """Each strategy's score against money, inside the data at hand."""

    command = "replay"
    reading: Reading

    def _page(self) -> Page:
        return replay_page(self, self.reading)


@dataclass(frozen=True, kw_only=True, repr=False)
class Agreement(Result, AgreementFindings):
    """Whether labelling is good enough to scale up, and where the trouble is."""

    command = "agreement"
    reading: Reading

    def _page(self) -> Page:
        return agreement_page(self, self.reading)


@dataclass(frozen=True, kw_only=True, repr=False)
class Estimates(Result, ShareFindings):
    """How common each class is, and how sure that is."""

    command = "estimate"
    reading: Reading

    def _page(self) -> Page:
        return shares_page(self, self.reading)


@dataclass(frozen=True, kw_only=True, repr=False)
class Evaluation(Result, EvaluationFindings):
    """How good each model or judge is."""

    command = "evaluate"
    reading: Reading

    def _page(self) -> Page:
        return evaluation_page(self, self.reading)


@dataclass(frozen=True, kw_only=True, repr=False)
class _WithRows(Result):
    reading: Reading
    columns: tuple[str, ...]
    rows: tuple[Mapping[str, Any], ...]

    @property
    def table(self) -> pd.DataFrame:
        """The rows, as a new DataFrame."""
        return pd.DataFrame(list(self.rows), columns=list(self.columns))


def as_rows(table: pd.DataFrame) -> dict[str, Any]:
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return {"columns": tuple(table.columns), "rows": tuple(rows)}


@dataclass(frozen=True, kw_only=True, repr=False)
class Batch(_WithRows, BatchFindings):
    """The labels to buy next: a row for each."""

    command = "next"
    instructions: tuple[str, ...]
    round: int | None = None  # of a project, if one was dealt
    waiting_for: dict[str, int] = field(default_factory=dict)  # who owes what, if that stops it

    def _page(self) -> Page:
        page = batch_page(self, self.instructions, self.reading)
        return in_project(page, self.round, self.waiting_for)


@dataclass(frozen=True, kw_only=True, repr=False)
class Status(Result, StatusFindings):
    """Where a project stands, and what to do next."""

    command = "status"
    reading: Reading
    skipped: int = 0  # rows, which are unpaid and count among their round's cancelled
    comments: tuple[Comment, ...] = ()

    def _page(self) -> Page:
        return status_page(self, self.reading, self.skipped, self.comments)


class Start(Status):
    """The same, for a project that has just begun."""

    command = "start"


class Label(Status):
    """The same, once the page has been closed."""

    command = "label"


@dataclass(frozen=True, kw_only=True, repr=False)
class Sync(Status):
    """The same, with what went to Label Studio and what came back."""

    command = "sync"
    sent: int  # tasks
    collected: int  # answers that were new or edited
    links: dict[str, str]  # where each person labels

    def _page(self) -> Page:
        return with_exchange(super()._page(), self.sent, self.collected, self.links)


@dataclass(frozen=True, kw_only=True, repr=False)
class Autolabel(_WithRows, AutolabelFindings):
    """A language model's labels and what they cost: a row for each item that got one."""

    command = "autolabel"

    def _page(self) -> Page:
        return autolabel_page(self, self.reading)


@dataclass(frozen=True, kw_only=True, repr=False)
class Merge(_WithRows):
    """The label to train on: a row for each item."""

    command = "merge"
    method: str
    reason: str
    items: int
    sources: dict[str, int]
    ties: int
    warnings: tuple[str, ...]
    files: dict[str, int] = field(default_factory=dict)  # a project's, with the rows of each

    def _page(self) -> Page:
        counts = {f"From {name}": n for name, n in self.sources.items()} | {"Ties": self.ties}
        answer = f"Merged the labels of {count(self.items, 'item')}. {self.reason}"
        answer += "".join(f' Wrote {count(n, "row")} to "{p}".' for p, n in self.files.items())
        page = summary_page(answer, counts, self.reading, self.warnings)
        note = "These labels are no sample. For how common a class is, use `labelplan estimate`."
        is_mixed = not self.sources.keys().isdisjoint(("learner", "model", "corrector", "copy"))
        return replace(page, details=[note] * is_mixed)


@dataclass(frozen=True, kw_only=True, repr=False)
class Conversion(Result):
    """What went into items.csv and labels.csv."""

    command = "convert"
    reading: Reading
    items: int  # labelled or not
    labels: int
    annotators: int
    items_with_gold: int
    unlabelled_items: int

    def _page(self) -> Page:
        counts = {
            "Annotators": self.annotators,
            "Items with gold": self.items_with_gold,
            "Unlabelled items": self.unlabelled_items,
        }
        answer = f"Read {count(self.labels, 'label')} and {count(self.items, 'item')}."
        return summary_page(answer, counts, self.reading)


_WORK = Batch, Merge, Conversion, Autolabel, Start, Status, Label, Sync
_KINDS = {kind.command: kind for kind in (Plan, Replay, Agreement, Estimates, Evaluation, *_WORK)}
# What parsing, validating or showing raises where a value is missing or does not fit the rest.
_MISFITS = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


def load(path: str | PathLike[str]) -> Result:
    """Open a stored result, to print, show or write it again.

    Parameters
    ----------
    path
        A result.json, or a file that holds what `--json` printed.

    Examples
    --------
    >>> plan = labelplan.load("report/result.json")
    >>> paths = plan.write("copy")
    """
    try:
        content = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}. Name a result.json.") from error
    try:
        stored = json.loads(content)
        if stored["schema"] <= SCHEMA:
            return _checked(adapter(_KINDS[stored["command"]]).validate_python(stored))
    except _MISFITS as error:
        raise InputError(
            f"{path} is not a whole result.json from labelplan: parts of it are missing or "
            "contradict each other. Run the command again to make a new one."
        ) from error
    raise InputError(f"{path} was written by a later labelplan. Upgrade to open it.")


def _checked(result: Result) -> Result:
    """Types cannot tell whether the parts fit together, but making each view of them does."""
    result._json()
    page = result._page()
    page_text(page)
    for chart in page.charts():
        from matplotlib.figure import Figure

        chart.draw(Figure().add_subplot())
    return result
