"""How each kind of label is asked for on a screen: on labelplan's page, and in Label Studio."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement

from labelplan._kinds import Classes, Kind, MultiLabel, Ordinal, Spans, tags
from labelplan._kinds.multi_label import answer_of
from labelplan._readers import round_trip_fields
from labelplan._readers.guess.choices import choices_in
from labelplan._readers.join.offsets import placed_alone


class Asked(NamedTuple):
    """What an answer is to."""

    shown: str  # the text as the person had it, where that is known
    text: str  # the item's own
    item: str
    person: str


class Widget(NamedTuple):
    name: str  # its key in WIDGETS, in the page's script
    # Label Studio's tag, from the question's name, the name of the text, and each class's text.
    control: Callable[[str, str, Mapping[str, str]], Element]
    # The answer as a record holds it, or "" for none, from what the widget or the tag gave.
    written: Callable[[Sequence[Any], Asked], str]
    # The widget's values for a label, where it can start from one.
    values: Callable[[str], Sequence[Any]] = lambda label: ()


def config_text(text: str) -> str:
    """In a value of Label Studio's config, $ starts a variable."""
    return text.translate(round_trip_fields.TO_PICTURES).replace("$", "\N{FULLWIDTH DOLLAR SIGN}")


def _choices(how_many: str, question: str, text: str, classes: Mapping[str, str]) -> Element:
    control = Element("Choices", name=question, toName=text, choice=how_many, required="true")
    return _offering(control, "Choice", classes)


def _labels(question: str, text: str, classes: Mapping[str, str]) -> Element:
    return _offering(Element("Labels", name=question, toName=text), "Label", classes)


def _offering(control: Element, tag: str, classes: Mapping[str, str]) -> Element:
    for name, shown in classes.items():
        # An alias is exported as it stands.
        value, alias = config_text(shown), name.translate(round_trip_fields.TO_PICTURES)
        SubElement(control, tag, {"value": value} | ({"alias": alias} if alias != value else {}))
    return control


def _ticked(values: Sequence[Any]) -> list[str]:
    return [one.translate(round_trip_fields.FROM_PICTURES) for one in choices_in(values, "It")]


def _one(values: Sequence[Any], _: Asked) -> str:
    """Several are written together, and so are queried."""
    return "; ".join(_ticked(values))


def _marked(values: Sequence[Any], asked: Asked) -> str:
    found, names = placed_alone(json.dumps(values), *asked), round_trip_fields.FROM_PICTURES
    return tags.answer_of(one._replace(type=one.type.translate(names)) for one in found)


_ONE = Widget("one", partial(_choices, "single"), _one)
_WIDGETS = {
    Classes.name: _ONE,
    Ordinal.name: _ONE,
    MultiLabel.name: Widget(
        "several", partial(_choices, "multiple"), lambda values, _: answer_of(_ticked(values))
    ),
    Spans.name: Widget("spans", _labels, _marked, tags.spans_in),
}


def widget_of(kind: Kind) -> Widget:
    """A user's own kind is asked for as one class."""
    return _WIDGETS.get(kind.name, _ONE)
