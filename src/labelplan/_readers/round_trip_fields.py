"""The fields that go out with an item into an annotation tool and come back in its export.

Every value is text, so that no tool turns the id 007 into a number.
"""

PREFIX = "labelplan_"
ITEM = f"{PREFIX}item"
ANNOTATOR = f"{PREFIX}annotator"
ROW = f"{PREFIX}row"  # its id in a project's record, where `sync` sent it
STEP = f"{PREFIX}step"
PICKED = f"{PREFIX}picked"
TASK = f"{PREFIX}task"
TARGET = f"{PREFIX}target"  # START:END
NUMBERS = f"{PREFIX}numbers"  # a JSON list
TEXT_KEY = f"{PREFIX}text_key"  # the field that holds the text
TEXTS = f"{PREFIX}texts"  # for several: a JSON object of each one's field, by its name
GROUP = f"{PREFIX}group"  # a JSON object of the item's group, by the name of its column
CLASS = f"{PREFIX}class"  # marks a list of classes as labelplan's own file
NOTE = f"{PREFIX}note"  # shown to the annotator, and not read back

# XML cannot hold most control characters, so a class goes out with Unicode's pictures of them.
TO_PICTURES = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n\r"}
FROM_PICTURES = {picture: code for code, picture in TO_PICTURES.items()}
