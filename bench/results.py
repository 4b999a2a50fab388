"""What a run measures, and the file that keeps it."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path

from peer_process import LIBRARIES

FORMAT_VERSION = 1

TEXC = "texc"
DYNAMIC = "texc, dynamic"
ONE_THREAD = "texc, 1 thread"

# The libraries are called from Python, which takes a good part of any shorter time.
SHORTEST_FAIR_MS = 0.02


@dataclass
class Result:
    """One row. Each dictionary is by contender."""

    name: str
    group: str
    ms: dict[str, float] = field(default_factory=dict)  # The best of the rounds' medians.
    compile_ms: dict[str, float] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)  # Why a contender has no time.
    failed: bool = False  # texc gave no result, or one that a library contradicts.
    share_of_peak: float | None = None
    fingerprint: list[float] = field(default_factory=list)  # Of outputs that the peers agree with.

    def record(self, contender: str, ms: float) -> None:
        self.ms[contender] = min(ms, self.ms.get(contender, math.inf))

    @property
    def fastest_library(self) -> str | None:
        return min((n for n in LIBRARIES if n in self.ms), key=self.ms.__getitem__, default=None)

    def over_texc(self, contender: str | None) -> float | None:
        """How many times as long as texc the contender takes."""
        if self.failed or contender not in self.ms or TEXC not in self.ms:
            return None
        return self.ms[contender] / self.ms[TEXC]

    @property
    def ratio(self) -> float | None:
        return self.over_texc(self.fastest_library)

    @property
    def is_too_short(self) -> bool:
        """Whether the ratio says more about the cost of a call than about the kernels."""
        return min(self.ms.values(), default=math.inf) < SHORTEST_FAIR_MS


@dataclass
class Results:
    setting: str  # The machine, the thread count and the CPU compiled for.
    versions: dict[str, str] = field(default_factory=dict)
    rows: dict[str, Result] = field(default_factory=dict)
    attention_megabytes: float | None = None
    scan_megabytes: float | None = None

    def save(self, path: Path) -> None:
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps({"version": FORMAT_VERSION} | asdict(self), indent=1))
        partial.replace(path)


def load(path: Path, setting: str) -> Results:
    """Figures from another setting or format are not comparable, so they are left out."""
    saved = json.loads(path.read_text()) if path.exists() else {}
    if saved.pop("version", None) != FORMAT_VERSION or saved["setting"] != setting:
        return Results(setting)
    return Results(**saved | {"rows": {name: Result(**row) for name, row in saved["rows"].items()}})
