"""Names for the array types that pass between packages."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = Any  # a row for each item: scipy CSR, which has no stubs, or a dense array

NO_LABEL = -1  # the class code where there is no label
