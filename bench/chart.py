"""Each row's ratio as an SVG bar, on a logarithmic scale so that wins and losses weigh alike."""

import math
from html import escape

from results import Result

WIDTH = 900
LABELS = 400  # The width of the column of names.
CAPTIONS = 150  # Room for the text after the longest bar.
LINE = 18
TOP = 56

STYLE = """
text { font: 12px system-ui, sans-serif; fill: #24292f }
.strong { font-weight: 600 } .quiet { fill: #57606a } .end { text-anchor: end }
.middle { text-anchor: middle } .win { fill: #2a7ab9 } .loss { fill: #d9772b }
line { stroke: #d8dee4 } line.parity { stroke: #24292f }"""


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{style}">{escape(words)}</text>'


def svg(rows: list[Result]) -> str:
    bars = [(row, math.log2(row.ratio)) for row in rows if row.ratio and not row.is_too_short]
    least = math.floor(min([-1, *(power for _, power in bars)]))
    most = math.ceil(max([1, *(power for _, power in bars)]))

    def x_of(power: float) -> float:
        return LABELS + (WIDTH - LABELS - CAPTIONS) * (power - least) / (most - least)

    marks = []
    y, group = TOP, ""
    for row, power in bars:
        if row.group != group:
            group = row.group
            y += LINE // 2
            marks.append(text(12, y, group, "strong"))
        left, right = sorted((x_of(0), x_of(power)))
        marks += [
            text(LABELS - 10, y, row.name, "end"),
            f'<rect x="{left:.1f}" y="{y - 10}" width="{right - left:.1f}" height="12" '
            f'class="{"win" if power >= 0 else "loss"}"/>',
            text(right + 6, y, f"{2**power:.2f}x {row.fastest_library}", "quiet"),
        ]
        y += LINE

    grid = []
    for tick in range(least, most + 1):
        x = x_of(tick)
        style = "parity" if tick == 0 else ""
        grid.append(
            f'<line x1="{x:.0f}" x2="{x:.0f}" y1="{TOP - 8}" y2="{y - 8}" class="{style}"/>'
        )
        grid.append(text(x, TOP - 14, f"{2.0**tick:g}x", "middle quiet"))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" '
            f'viewBox="0 0 {WIDTH} {y}">',
            f"<style>{STYLE}</style>",
            '<rect width="100%" height="100%" fill="white"/>',
            text(12, 20, "texc's speed against the fastest library on each row", "strong"),
            *grid,
            *marks,
            "</svg>\n",
        ]
    )
