"""OpenCV, for images."""

from functools import partial

import cv2

from peers import Call, Spellings, Task

SPELLINGS: Spellings = {
    "blur_bytes": [
        lambda out, x: cv2.GaussianBlur(x, (5, 5), 0, out, borderType=cv2.BORDER_REPLICATE)
    ],
}


def describe() -> str:
    return f"OpenCV {cv2.__version__}"


def candidates(task: Task) -> list[Call]:
    cv2.setNumThreads(task.threads)
    spellings = SPELLINGS.get(task.row.workload, [])
    return [partial(spelling, task.outputs[0], *task.inputs.values()) for spelling in spellings]
