"""Kernels, schedules and profiles as HTML, which notebooks show in place of their `repr`."""

import html
from collections.abc import Iterable, Sequence

from ._core import Profile, Schedule, StageProfile
from ._kernels import Kernel


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]], caption: str) -> str:
    """The cells are HTML already."""
    head = "".join(f"<th>{each}</th>" for each in heads)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f"<table><caption>{caption}</caption><tr>{head}</tr>{body}</table>"


def _code(text: str) -> str:
    return f"<code>{html.escape(text)}</code>"


def _kernel(kernel: Kernel) -> str:
    rows = [
        (role, _code(each.name), each.dtype, _code(f"[{', '.join(each.shape)}]"))
        for role, side in (("input", kernel.inputs), ("output", kernel.outputs))
        for each in side
    ]
    return _table(("", "name", "type", "shape"), rows, "texc.Kernel")


def _schedule(schedule: Schedule) -> str:
    return f"<pre>{html.escape(str(schedule))}</pre>"


def _profile(profile: Profile) -> str:
    total = sum(stage.ms for stage in profile.stages) or 1

    def cells(stage: StageProfile) -> Sequence[str]:
        rates = ["" if rate is None else f"{rate:.3g}" for rate in (stage.gflops, stage.gbps)]
        share = stage.fraction_of_limit
        limit = "" if share is None else f"{share:.0%} of {stage.bound}"
        bar = f'<meter value="{stage.ms / total:.3f}"></meter>'
        return _code(stage.name), f"{stage.ms:.3g}", bar, *rates, limit

    heads = ("stages", "ms", "share", "GFLOP/s", "GB/s", "limit")
    caption = f"{profile.ms:.3g} ms a call, the median of {profile.calls}"
    return _table(heads, map(cells, profile.stages), caption)


def add_methods() -> None:
    for kind, show in ((Kernel, _kernel), (Schedule, _schedule), (Profile, _profile)):
        kind._repr_html_ = show  # type: ignore[union-attr]
