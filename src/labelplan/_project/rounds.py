"""What a round dealt, and the round.json that says so in its folder."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from labelplan._core.errors import InputError
from labelplan._project.folder import VERSION

# In place of a strategy, for rounds that none chose.
UNPLANNED = PILOT, TEST_SET, REDO = "pilot", "test set", "redo"


class Row(NamedTuple):
    """One answer that was asked for, at the price of that day."""

    item: str
    annotator: str
    step: str
    source: str
    picked: str
    price: float
    test: bool = False  # the item is kept for testing, and never trained on
    replaces: str = ""  # in a redo, the annotator whose earlier answer gives way to this one


@dataclass(frozen=True)
class Forecast:
    score: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Round:
    number: int = 0  # from 1, once it is dealt
    schema: int = VERSION  # of the project when it was dealt
    strategy: str
    reasons: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()  # that it offered
    redo: tuple[str, ...] = ()  # the classes whose labels it asks for again
    item_price: float = 0.0
    setup_cost: float = 0.0
    reserve: float = 0.0  # for the work that this round leads to
    metric: str | None = None  # of the two scores
    score_before: float | None = None  # measured on the earlier rounds
    forecast: Forecast | None = None  # once this round is back
    rows: tuple[Row, ...]

    def row_id(self, place: int) -> str:
        """Such as 2-17, for the seventeenth row of round 2."""
        return f"{self.number}-{place + 1}"

    def heading(self) -> dict[str, Any]:
        """All but the rows, as JSON holds it."""
        fields = asdict(replace(self, rows=()))
        del fields["rows"]
        return fields

    def to_bytes(self) -> bytes:
        """JSON with a line for each row. Its first keys tell the readers that it is not data."""
        fields = {"schema": self.schema, "command": "round", **self.heading()}
        fields |= {"columns": Row._fields}
        lines = [f" {json.dumps(key)}: {json.dumps(value)}," for key, value in fields.items()]
        rows = ",\n".join(f"  {json.dumps(row)}" for row in self.rows)
        return "\n".join(["{", *lines, ' "rows": [', rows, " ]", "}", ""]).encode()


def read_round(path: Path) -> tuple[Round, list[int]]:
    """The round, and the places of its cancelled rows, which version 1 kept in this file."""
    try:
        stored = json.loads(path.read_bytes())
        if stored["schema"] <= VERSION:
            cancelled = [int(place) for place in stored.get("cancelled", ())]
            return TypeAdapter(Round).validate_python(stored), cancelled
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
