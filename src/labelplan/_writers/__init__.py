"""Pilots and batches as the bytes of files. Nothing here touches the disk."""

from labelplan._writers.cards import HandOff
from labelplan._writers.tools import TOOLS, hand_off
from labelplan._writers.two_file import two_file_layout

__all__ = ["TOOLS", "HandOff", "hand_off", "two_file_layout"]
