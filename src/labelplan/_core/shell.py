"""Values in the commands that the output suggests."""

import re
import shlex


def as_typed(value: str) -> str:
    """A flag's value as a shell needs it."""
    if re.fullmatch(r"[\w:.-]*\w", value):
        return value
    return shlex.quote(value) if re.search(r'["$`!\\]', value) else f'"{value}"'
