"""Names for the kinds of array that an index gives."""

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Vector = NDArray[np.float32]
