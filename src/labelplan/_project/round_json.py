"""The round.json in a round's folder."""

import json
from pathlib import Path

from pydantic import TypeAdapter

from labelplan._core.errors import InputError
from labelplan._jobs.team import Row
from labelplan._project.folder import VERSION
from labelplan._rounds.round import Round


def round_bytes(dealt: Round) -> bytes:
    """JSON with a line for each row. Its first keys tell the readers that it is not data."""
    fields = {"schema": dealt.schema, "command": "round", **dealt.heading()}
    fields |= {"columns": Row._fields}
    lines = [f" {json.dumps(key)}: {json.dumps(value)}," for key, value in fields.items()]
    rows = ",\n".join(f"  {json.dumps(row)}" for row in dealt.rows)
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
