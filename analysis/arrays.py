"""Names for the arrays that pass between stages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# OpenCV's stubs erase dtypes, so these name the contract and leave it to tests.
Image = NDArray[Any]
"""uint8, H×W×3 in RGB order or H×W for one channel."""
Mask = NDArray[Any]
"""bool, H×W."""
Floats = NDArray[Any]
"""float32 or float64 of any shape."""
Points = NDArray[Any]
"""N×2 floats as (x, y), with the centre of the top left pixel at (0, 0)."""

Array = np.ndarray[Any, Any]
