"""Files, folders and DataFrames to a Pilot.

Sources are loaded as documents, each format reads its documents into parts, and the parts are
joined on item id. A new format is a module in `formats` and a line in its registry.
"""

from labelplan._readers.load.paths import PilotInput
from labelplan._readers.options import ReadOptions
from labelplan._readers.reading import read, read_both, read_pool

__all__ = ["PilotInput", "ReadOptions", "read", "read_both", "read_pool", "round_trip_fields"]
