"""The NVRTC that pip has installed for this Python, as it does with PyTorch."""

import sys
from pathlib import Path

# Where NVIDIA's packages for CUDA 13 and 12 put it.
PLACES = {"13": "nvidia/cu13/lib/libnvrtc.so.13", "12": "nvidia/cuda_nvrtc/lib/libnvrtc.so.12"}
# Where conda and some builds of PyTorch do.
OTHER_PLACES = ("torch/lib/libnvrtc.so.{}", "../../libnvrtc.so.{}")


def find_nvrtc(cuda_version: str | None) -> Path | None:
    """That of PyTorch's own `cuda_version` comes first, as the driver must be able to run it."""
    majors = sorted(PLACES, key=lambda major: not (cuda_version or "").startswith(major))
    files = (
        Path(folder, place.format(major))
        for major in majors
        for place in (PLACES[major], *OTHER_PLACES)
        for folder in sys.path
    )
    return next((file.resolve() for file in files if file.is_file()), None)
