"""Which of a project's classes an answer means, however it is spelled."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import cache
from typing import Any

from labelplan._core.amendments import new_names
from labelplan._core.errors import InputError
from labelplan._core.names import class_key, nearest_name
from labelplan._kinds import MultiLabel, Spans, kind_of, tags
from labelplan._kinds.multi_label import answer_of
from labelplan._readers.cells import listed
from labelplan._readers.guess.choices import split_answers

DECLINED = ""  # the label of an answer that gives no class, and is paid for all the same


class ClassList:
    """The classes of a project's settings, their old names, and its codes for no answer."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._takes_several = isinstance(kind_of(settings), MultiLabel)
        self.are_types = isinstance(kind_of(settings), Spans)
        self.names = tuple(settings["classes"])
        self._by_key = dict.fromkeys(map(class_key, settings.get("missing", ())), DECLINED)
        self._by_key |= {class_key(name): name for name in self.names}
        renamed = new_names(settings.get("rename", {}), self.names)
        self._by_key |= {old: self._by_key[class_key(new)] for old, new in renamed.items()}
        # A spreadsheet turns 01 into 1, and 0.50 into 0.5.
        numbers = {key: _number(key) for key in self._by_key}
        uses = Counter(numbers.values())
        self._by_number = {n: self._by_key[key] for key, n in numbers.items() if uses[n] == 1}
        self._by_number.pop(None, None)
        self.meant_by = cache(self._meant_by)
        self.keys_in = cache(self._keys_in)

    def complaint(self, written: str) -> str:
        if self.are_types and _spans_in(written) is None:
            return f'"{written[:60]}" is not a list of spans, as in [[0, 4, "{self.names[0]}"]].'
        written = next(name for name in self.named_in(written) if self._one(name) is None)
        is_number = _number(class_key(written)) is not None  # 1 is spelled much like -1
        if not is_number and (nearest := nearest_name(written, self.names)):
            return f'"{written}" is not a class. Did you mean "{nearest}"? Correct it there.'
        return (
            f'"{written}" is not one of the classes: {listed(self.names)}. Correct it there, or '
            'add it to "classes", "missing", "rename" or "redo" in labelplan.toml.'
        )

    def named_in(self, written: str) -> list[str]:
        if self.are_types and (marked := _spans_in(written)) is not None:
            return [span.type for span in marked]
        if self._takes_several:
            with suppress(InputError):  # such as a span, which is queried like any other stranger
                return split_answers([written], self._by_key)[written]
        return [written]

    def _meant_by(self, written: str) -> str | None:
        """The label, or None if what is written is no class."""
        if not written or not (self._takes_several or self.are_types):
            return written and self._one(written)
        meant = [self._one(name) for name in self.named_in(written)]
        if None in meant:
            return None
        if meant and not any(meant):
            return DECLINED
        if self._takes_several:
            return answer_of(filter(None, meant))
        if (marked := _spans_in(written)) is None:
            return None
        pairs = zip(marked, meant, strict=True)
        return tags.answer_of(span._replace(type=name) for span, name in pairs if name)

    def _keys_in(self, written: str) -> set[str]:
        """Those of the classes that an answer gives, under their old names and their new."""
        names = self.named_in(written)
        return {class_key(name) for own in names for name in (own, self._one(own)) if name}

    def _one(self, name: str) -> str | None:
        key = class_key(name)
        return self._by_key.get(key, self._by_number.get(_number(key)))


def _spans_in(written: str) -> list[tags.Span] | None:
    with suppress(InputError):
        return tags.spans_in(Spans().encode(written))
    return None


def _number(key: str) -> Decimal | None:
    with suppress(InvalidOperation):
        number = Decimal(key.removesuffix("%"))
        if number.is_finite() and abs(number.adjusted()) < 100:
            return number / 100 if key.endswith("%") else number
    return None
