"""How the benchmarks time a call from Python, and compare several."""

import ctypes
import math
import statistics
import time
from collections.abc import Callable, Sequence

Call = Callable[[], object]

# Short calls are timed in batches at least this long, so that the clock's own cost does not count.
SAMPLE_SECONDS = 1e-4
LEAST_SAMPLES = 3
# From malloc.h.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """Otherwise a call that allocates a large result pays for its page faults every time."""
    for threshold in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
        if not ctypes.CDLL(None).mallopt(threshold, 1 << 30):
            raise RuntimeError("malloc refuses to keep freed memory")


def seconds_per_call(call: Call, count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def median_ms(call: Call, seconds: float) -> float:
    deadline = time.perf_counter() + seconds
    call()  # Wakes the threads and fills the caches.
    samples = [seconds_per_call(call, 1)]
    count = 1 + int(SAMPLE_SECONDS / samples[0])
    while len(samples) < LEAST_SAMPLES or time.perf_counter() < deadline:
        samples.append(seconds_per_call(call, count))
    return 1e3 * statistics.median(samples)


def best_in_turns(timers: Sequence[Callable[[], float]], rounds: int) -> list[float]:
    """Each timer's least time. They take turns, so that a slow spell falls on all of them."""
    best = [math.inf] * len(timers)
    for turn, timer in list(enumerate(timers)) * rounds:
        time.sleep(0.1)  # The threads of the one before stop spinning.
        best[turn] = min(best[turn], timer())
    return best
