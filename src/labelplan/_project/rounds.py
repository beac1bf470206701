"""The record of what a round dealt. It lies apart from batch.csv, which people sort and edit."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from labelplan._core.errors import InputError
from labelplan._core.writing import replace_own_file
from labelplan._project.folder import ROUND_RECORD, ROUNDS, round_folder

SCHEMA = 1
PILOT, TEST_SET = "pilot", "test set"  # in place of a strategy, for rounds that none chose


class Row(NamedTuple):
    """One answer that was asked for, at the price of that day."""

    item: str
    annotator: str
    step: str
    source: str
    picked: str
    price: float
    test: bool  # the item is kept for testing, and never trained on


@dataclass(frozen=True)
class Forecast:
    score: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Round:
    strategy: str
    reasons: tuple[str, ...] = ()
    item_price: float = 0.0
    reserve: float = 0.0  # for the work that this round leads to
    metric: str | None = None  # of the two scores
    score_before: float | None = None  # measured on the earlier rounds
    forecast: Forecast | None = None  # once this round is back
    cancelled: tuple[int, ...] = ()  # places in `rows`
    rows: tuple[Row, ...]

    def to_bytes(self) -> bytes:
        """JSON with a line for each row. Its first keys tell the readers that it is not data."""
        fields = {"schema": SCHEMA, "command": "round", **asdict(replace(self, rows=()))}
        fields |= {"columns": Row._fields}
        del fields["rows"]
        lines = [f" {json.dumps(key)}: {json.dumps(value)}," for key, value in fields.items()]
        rows = ",\n".join(f"  {json.dumps(row)}" for row in self.rows)
        return "\n".join(["{", *lines, ' "rows": [', rows, " ]", "}", ""]).encode()


def read_rounds(folder: Path) -> list[Round]:
    """Rounds 1, 2 and so on. An empty folder after the last is none."""
    numbered = [path for path in folder.glob(f"{ROUNDS}/[1-9]*") if path.name.isdecimal()]
    last = max((int(path.name) for path in numbered if any(path.glob("*"))), default=0)
    return [_read(round_folder(folder, number) / ROUND_RECORD) for number in range(1, last + 1)]


def cancel_rows(folder: Path, number: int, dealt: Round, places: list[int]) -> None:
    changed = replace(dealt, cancelled=tuple(sorted({*dealt.cancelled, *places})))
    replace_own_file(round_folder(folder, number) / ROUND_RECORD, changed.to_bytes())


def _read(path: Path) -> Round:
    try:
        stored = json.loads(path.read_bytes())
        if stored["schema"] <= SCHEMA:
            return TypeAdapter(Round).validate_python(stored)
    except OSError as error:
        raise InputError(
            f'Cannot open "{path}": {error.strerror}. It says what the round dealt, and at what '
            "price. Restore it or, if you made that folder yourself, move its files to the last "
            "round's folder."
        ) from error
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f'"{path}" is damaged or was edited. Restore it from git or from a backup.'
        ) from error
    raise InputError(f'"{path}" was written by a later labelplan. Upgrade to open it.')
