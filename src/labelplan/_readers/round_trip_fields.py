"""The fields that go out with an item into an annotation tool and come back in its export.

Every value is text, so that no tool turns the id 007 into a number.
"""

PREFIX = "labelplan_"
ITEM = f"{PREFIX}item"
ANNOTATOR = f"{PREFIX}annotator"
STEP = f"{PREFIX}step"
TASK = f"{PREFIX}task"
TARGET = f"{PREFIX}target"  # START:END
NUMBERS = f"{PREFIX}numbers"  # a JSON list
TEXT_KEY = f"{PREFIX}text_key"  # the field that holds the text
NOTE = f"{PREFIX}note"  # shown to the annotator, and not read back
