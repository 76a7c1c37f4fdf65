"""Names for the array types that cross module borders."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
# Rows, columns and three 8-bit channels in OpenCV's order (blue, green, red). Typed loosely, as OpenCV types it.
Image = NDArray[Any]
