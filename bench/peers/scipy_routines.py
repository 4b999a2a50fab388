"""SciPy, for filters and for searches in space."""

from functools import partial

import numpy as np
import scipy
from row import Array
from scipy import signal, spatial

from peers import Call, Spellings, Task

BIQUAD = np.array([0.0675, 0.135, 0.0675, 1, -1.143, 0.4128], np.float32)


def nearest_neighbours(query: Array, point: Array) -> tuple[Array, Array]:
    distance, index = spatial.KDTree(point).query(query, 16, workers=-1)
    return distance**2, index


SPELLINGS: Spellings = {
    "biquad": [partial(signal.lfilter, BIQUAD[:3], BIQUAD[3:]), partial(signal.sosfilt, BIQUAD)],
    "nearest_neighbours": [nearest_neighbours],
}


def describe() -> str:
    return f"SciPy {scipy.__version__}"


def candidates(task: Task) -> list[Call]:
    spellings = SPELLINGS.get(task.row.workload, [])
    return [partial(spelling, *task.inputs.values()) for spelling in spellings]
