"""Opening a stored result.json."""

import json
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from labelplan._api.commands import Place
from labelplan._api.results import SCHEMA, Agreement, Batch, Conversion, Merge, Plan, Replay, Result
from labelplan._core.errors import InputError

_KINDS = {kind._command: kind for kind in (Plan, Replay, Agreement, Batch, Merge, Conversion)}


def load(path: Place) -> Result:
    """The result that a result.json holds, to print, show or write again."""
    try:
        stored = json.loads(Path(path).read_bytes())
        if stored["schema"] > SCHEMA:
            raise InputError(f"{path} was written by a later labelplan. Upgrade to open it.")
        result: Result = TypeAdapter(_KINDS[stored["command"]]).validate_python(stored)
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}. Name a result.json.") from error
    except (json.JSONDecodeError, UnicodeError, ValidationError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a whole result.json from labelplan.") from error
    return result
