"""Names for the array types used in signatures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Complexes = NDArray[np.complexfloating[Any, Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

LARGEST_FLOAT16 = 65_000
"""Values are clipped to this before they are stored in half precision, which ends at 65,504."""
