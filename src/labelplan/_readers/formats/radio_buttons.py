"""AWS's radio buttons, which give a true or false for each class, as answers to questions.

A button is saved as NAME.VALUE, or NAME.on if it has no value. The buttons of one question may
share their NAME, or each have their own.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from labelplan._readers.cells import as_text
from labelplan._readers.load.document import Record

_MOSTLY = 0.8

_Pressed = dict[str, set[int]]  # button -> the forms in which it is true


def with_buttons_merged(forms: Sequence[Record]) -> list[Record]:
    """The forms with each question's buttons replaced by a list of the classes pressed."""
    pressed = _pressed(forms)
    groups = _groups(pressed)
    merged: list[dict[str, Any]] = [dict(form) for form in forms]
    for group in groups:
        question, classes = _names(group, alone=len(groups) == 1)
        for number, form in enumerate(merged):
            for button in group:
                form.pop(button, None)
            form[question] = [classes[one] for one in group if number in pressed[one]]
    return merged


def _pressed(forms: Sequence[Record]) -> _Pressed:
    cells: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for number, form in enumerate(forms):
        for name, value in form.items():
            if cell := as_text(value).strip().lower():
                cells[name][number] = cell
    return {
        name: {number for number, cell in own.items() if cell == "true"}
        for name, own in cells.items()
        if {"true", "false"}.issuperset(own.values())
    }


def _groups(pressed: _Pressed) -> list[list[str]]:
    """Buttons belong together by their names, or else by never being pressed together."""
    by_name: defaultdict[str, list[str]] = defaultdict(list)
    for button in pressed:
        start = re.match(r".*\.|\D*\d+[_-]", button.removesuffix(".on"))
        by_name[start[0] if start else ""].append(button)
    bare = by_name.pop("", [])
    loose = bare + [group[0] for group in by_name.values() if len(group) == 1]
    found = _exclusive_groups({button: pressed[button] for button in loose})
    if not found:  # some people pressed two, or these are tick boxes
        presses = [number for button in loose for number in pressed[button]]
        found = [loose if len(bare) < 2 and len(set(presses)) >= _MOSTLY * len(presses) else bare]
    return [group for group in (*by_name.values(), *found) if len(group) > 1]


def _exclusive_groups(pressed: _Pressed) -> list[list[str]]:
    """Groups of which exactly one button is pressed in every form that has any."""
    groups: list[tuple[list[str], set[int]]] = []
    answered = set().union(*pressed.values())
    for button, forms in pressed.items():  # a question's buttons are usually side by side
        open_groups = (group for group in reversed(groups) if group[1].isdisjoint(forms))
        if (group := next(open_groups, None)) is None:
            groups.append(group := ([], set()))
        group[0].append(button)
        group[1].update(forms)
    return [buttons for buttons, forms in groups if len(buttons) > 1 and forms == answered]


def _names(group: list[str], alone: bool) -> tuple[str, dict[str, str]]:
    """The question's name, and each button's class."""
    names = [button.removesuffix(".on") for button in group]
    start = _shared_start(names)
    classes = [name.removeprefix(start) for name in names]
    if all("." in name for name in classes):
        own, _, values = zip(*(name.rpartition(".") for name in classes), strict=True)
        classes = [value.removeprefix(start) for value in values]
        classes = classes if len(set(classes)) == len(group) else list(own)
    # A number that every button carries is that of an item in the HIT.
    numbers = {match[0] if (match := re.search(r"\d+", name)) else "" for name in names}
    number = numbers.pop() if len(numbers) == 1 else ""
    question = start[:-1] or (f"answer{number}" if alone or number else "/".join(classes))
    return question, dict(zip(group, classes, strict=True))


def _shared_start(names: list[str]) -> str:
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    return re.sub(r"[^._-]*$", "", "".join(letters[0] for letters in shared))
