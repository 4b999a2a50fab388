"""Results as Markdown, which is aligned so that it also reads well in a terminal."""

import statistics
from collections import defaultdict
from collections.abc import Iterable

from peer_process import LIBRARIES, RIVALS, TUNED
from peers import NO_SUCH_OPERATION
from results import DYNAMIC, ONE_THREAD, TEXC, Result, Results
from rows import MAIN_GROUPS


def figure(value: float | None) -> str:
    """Three significant digits, with no exponent."""
    if value is None:
        return "-"
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def times(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.2f}x"


def mean(ratios: Iterable[float | None]) -> float | None:
    known = [ratio for ratio in ratios if ratio is not None]
    return statistics.geometric_mean(known) if known else None


def table(heading: list[str], lines: list[list[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(heading, *lines, strict=True)]
    rule = ["-" * widths[0]] + ["-" * (width - 1) + ":" for width in widths[1:]]
    return "\n".join(
        "| " + " | ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]) + " |"
        for first, *rest in (heading, rule, *lines)
    )


def measured(contenders: Iterable[str], rows: list[Result]) -> list[str]:
    return [name for name in contenders if any(name in r.ms or name in r.notes for r in rows)]


def ratio_cell(row: Result) -> str:
    """In brackets if it counts in no mean."""
    if row.failed:
        return "FAILED"
    return f"({times(row.ratio)})" if row.is_too_short else times(row.ratio)


def group_table(group: str, rows: list[Result]) -> str:
    columns = [name for name in (TEXC, *LIBRARIES) if any(name in row.ms for row in rows)]
    variants = measured([DYNAMIC, ONE_THREAD], rows)
    lines = [
        [row.name, ratio_cell(row), figure(row.compile_ms.get(TEXC))]
        + [figure(row.ms.get(name)) for name in columns]
        + [times(row.over_texc(name)) for name in variants]
        for row in rows
    ]
    return table([group, "ratio", "compile", *columns, *variants], lines)


def summary_table(groups: dict[str, list[Result]]) -> str:
    variants = measured([DYNAMIC, ONE_THREAD], [row for rows in groups.values() for row in rows])
    lines = []
    for group, rows in groups.items():
        ratios = [row.ratio for row in rows if row.ratio is not None and not row.is_too_short]
        compile_ms = [row.compile_ms[TEXC] for row in rows if TEXC in row.compile_ms]
        count = str(len(rows)) if len(ratios) == len(rows) else f"{len(ratios)} of {len(rows)}"
        lines.append(
            [group, count, times(mean(ratios)), times(min(ratios, default=None))]
            + [figure(f(compile_ms) if compile_ms else None) for f in (statistics.median, max)]
            + [times(mean(row.over_texc(name) for row in rows)) for name in variants]
        )
    heading = ["group", "rows", "mean ratio", "worst ratio", "median compile", "worst compile"]
    return table(heading + variants, lines)


def rivals_table(rows: list[Result]) -> str:
    rivals = measured(RIVALS | TUNED, rows)
    rows = [row for row in rows if measured(rivals, [row])]
    columns = [TEXC, *rivals]

    def cell(row: Result, name: str) -> str:
        if name not in row.ms or name not in row.compile_ms:
            return "-"
        return f"{figure(row.ms[name])} ({figure(row.compile_ms[name] / 1e3)} s)"

    lines = [[row.name] + [cell(row, name) for name in columns] for row in rows]
    means = [times(mean(row.over_texc(name) for row in rows)) for name in columns]
    heading = ["compilers: call (compile)", *columns]
    return table(heading, [*lines, ["mean time over texc's", *means]]) if rivals else ""


def notes(rows: list[Result]) -> str:
    workloads: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for row in rows:
        for note in row.notes.items():
            workloads[note][row.name.split()[0]] = None
    return "\n".join(
        f"- {contender} on {', '.join(names)}: {why}."
        for (contender, why), names in sorted(workloads.items())
        if why != NO_SUCH_OPERATION  # The tables' dashes say that.
    )


def markdown(results: Results, rows: list[Result]) -> str:
    groups: dict[str, list[Result]] = defaultdict(list)
    for row in rows:
        groups[row.group].append(row)
    parts = [f"{results.setting}. {'; '.join(results.versions.values())}. Times are in ms."]
    parts += [group_table(group, members) for group, members in groups.items()]
    parts += [rivals_table(rows), notes(rows)]
    if {*MAIN_GROUPS} <= groups.keys():
        groups[", ".join(MAIN_GROUPS)] = [row for row in rows if row.group in MAIN_GROUPS]
    parts += [summary_table(groups)] if rows else []
    parts += [
        f"{row.name} runs at {row.share_of_peak:.0%} of the FMA peak measured in the same rounds."
        for row in rows
        if row.share_of_peak is not None
    ]
    if results.attention_megabytes is not None:
        parts += [
            f"attention heads=12 n=8192 d=64 needs {results.attention_megabytes:.0f} MB beyond its "
            "arguments, for the whole process with the compiler in it."
        ]
    if results.scan_megabytes is not None:
        parts += [
            f"selective_scan n=65536 d=256 s=16 needs {results.scan_megabytes:.1f} MB more than "
            "n=256 does, beyond its arguments."
        ]
    return "\n\n".join(part for part in parts if part)
