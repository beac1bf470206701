"""One class an item, where any two classes differ alike."""

from dataclasses import dataclass

from labelplan._kinds.protocol import Kind


@dataclass(frozen=True)
class Classes(Kind):
    name = "classes"
    is_stated: bool = True  # if not, labels that look like ratings get a warning


UNSTATED = Classes(is_stated=False)
