"""Results to bytes and back, exactly. Unlike a pickle, the bytes cannot name code to run.

They are a line of JSON, followed by the arrays in NumPy's own format. In the JSON, whatever JSON
lacks is a pair of a type's name and its content. `kind` is the result's type annotation, and only
the dataclasses, named tuples and enums that it reaches through their fields can be built.
"""

import json
from dataclasses import fields, is_dataclass
from enum import Enum
from io import BytesIO
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
from numpy.lib.format import read_array, write_array

_CONTAINERS = (list, tuple, set, frozenset, dict)


def pack(value: object, kind: object) -> bytes:
    """Raises TypeError or ValueError for a value that would not come back the same."""
    names, arrays = {own: name for name, own in _types(kind).items()}, BytesIO()

    def plain(part: Any) -> Any:
        own = type(part)
        if part is None or own in (bool, int, float, str):
            return part
        if own is np.ndarray or isinstance(part, np.generic):
            write_array(arrays, np.asarray(part), allow_pickle=False)
            return ["array" if own is np.ndarray else "scalar", None]
        if own not in names:
            raise TypeError(f"{kind} does not declare {own}")
        if own in _CONTAINERS:
            return [names[own], [plain(one) for one in (part.items() if own is dict else part)]]
        if isinstance(part, Enum):
            return [names[own], plain(part.value)]
        return [names[own], {name: plain(getattr(part, name)) for name in _fields(own)}]

    return json.dumps(plain(value)).encode() + b"\n" + arrays.getvalue()


def unpack(data: bytes, kind: object) -> Any:
    """Raises an error for bytes that `pack` did not make from the types as they are now."""
    types, stream = _types(kind), BytesIO(data)

    def built(part: Any) -> Any:
        if not isinstance(part, list):
            return part
        name, content = part
        if name in ("array", "scalar"):
            array = read_array(stream, allow_pickle=False)
            return array if name == "array" else array[()]
        own = types[name]
        if own in _CONTAINERS:
            return own(map(built, content))
        if issubclass(own, Enum):
            return own(built(content))
        if list(content) != _fields(own):  # or a new field's default would pass for a result
            raise ValueError(f"the fields of {name} have changed")
        return own(**{field: built(one) for field, one in content.items()})

    return built(json.loads(stream.readline()))


def _types(kind: object) -> dict[str, Any]:
    found: set[Any] = set(_CONTAINERS)
    waiting: list[Any] = [kind]
    while waiting:
        hint = waiting.pop()
        waiting += get_args(hint)
        own = get_origin(hint) or hint
        is_record = is_dataclass(own) or hasattr(own, "_fields")
        if isinstance(own, type) and own not in found and (is_record or issubclass(own, Enum)):
            found.add(own)
            waiting += get_type_hints(own).values() if is_record else ()
    return {f"{own.__module__}.{own.__qualname__}": own for own in found}


def _fields(own: Any) -> list[str]:
    return [one.name for one in fields(own) if one.init] if is_dataclass(own) else [*own._fields]
