"""Times texc beside the fastest libraries. docs/performance.md gives the method."""

import argparse
import os
import platform
import re
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import chart
import contest
import report
import results
from peer_process import LIBRARIES, RIVALS, TUNED, PeerProcess
from peers import UnsupportedError
from results import TEXC, Result, Results
from row import Row
from rows import GROUPS, all_rows
from texc_program import TexcError, TexcProgram, attention_megabytes, scan_megabytes

ROOT = Path(__file__).resolve().parent.parent
DOCUMENT = ROOT / "docs" / "performance.md"
MARKERS = ("<!-- results: begin -->", "<!-- results: end -->")


def count(word: str) -> int:
    if int(word) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(word)


def pattern(word: str) -> re.Pattern[str]:
    try:
        return re.compile(word)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"not a regular expression: {error}") from None


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument_group("rows").add_argument
    add("--group", nargs="+", action="extend", choices=GROUPS, help="by default, all")
    add("--only", type=pattern, default="", metavar="PATTERN", help="a regular expression on names")
    add("--seed", type=int, default=0, help="draws the shapes group")
    add("--list", action="store_true", help="print the rows' names and programs, and stop")

    add = parser.add_argument_group("timing").add_argument
    add("--rounds", type=count, default=5, help="turns for each contender (%(default)s)")
    add("--seconds", type=float, default=0.25, help="the length of a turn (%(default)s)")
    add("--threads", type=count, default=2, help="for every contender (%(default)s)")
    add("--texc", type=Path, default=ROOT / "build/bin/texc", help="the program to time")

    add = parser.add_argument_group("comparisons").add_argument
    add("--dynamic", action="store_true", help="also time texc with symbolic sizes")
    add("--scaling", action="store_true", help="also time texc on one thread")
    add("--memory", action="store_true", help="also find the memory of long attention and scans")
    add("--cpu", default="", help="compile for, say, haswell, against OpenBLAS's kernels for it")
    add("--rivals", action="store_true", help="add torch.compile, Halide and untuned TVM")
    add("--tune", action="store_true", help="add TVM tuned by MetaSchedule: minutes a row")

    add = parser.add_argument_group("results").add_argument
    add("--results", type=Path, default=ROOT / "build/bench", help="the folder for JSON and logs")
    add("--reuse-peers", action="store_true", help="time texc alone, against saved times")
    add("--saved", action="store_true", help="time no row: report the saved results")
    add("--write", action="store_true", help="put all saved results in docs/performance.*")

    options = parser.parse_args()
    if options.write and (options.reuse_peers or options.cpu):
        parser.error("--write needs figures for this CPU, taken side by side")
    if options.threads > len(os.sched_getaffinity(0)):
        parser.error(f"there are fewer than {options.threads} cores to run on: lower --threads")
    if not (options.saved or options.list or options.texc.is_file()):
        parser.error(f"{options.texc} does not exist: run ./dev build")
    return options


def setting_of(options: argparse.Namespace) -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    setting = f"{names[0] if names else platform.machine()}, {options.threads} threads"
    return f"{setting}, compiled for {options.cpu}" if options.cpu else setting


def start_peers(options: argparse.Namespace, saved: Results, stack: ExitStack) -> list[PeerProcess]:
    names = ["OpenBLAS"] if options.cpu else [*LIBRARIES]
    names += [*RIVALS] if options.rivals else []
    names += [*TUNED] if options.tune else []
    peers = [PeerProcess(name, options.threads, options.cpu, options.results) for name in names]
    for peer in peers:
        stack.enter_context(closing(peer))
        try:
            saved.versions[peer.name] = peer.ask("describe")
        except UnsupportedError as error:
            if peer.name in LIBRARIES:  # The ratios would flatter texc without it.
                sys.exit(f"{peer.name} does not start ({error}): install bench/requirements.txt")
    return peers


def progress(result: Result) -> str:
    if result.failed:
        return "FAILED: " + "; ".join(f"{name}: {why}" for name, why in result.notes.items())
    own = f"{report.figure(result.ms[TEXC])} ms, compiled in {result.compile_ms[TEXC]:.0f} ms"
    return f"{own}, {report.times(result.ratio)} {result.fastest_library or ''}"


def run(rows: list[Row], options: argparse.Namespace, saved: Results, path: Path) -> list[Result]:
    """A row with reused times is not saved, so saved figures were all taken side by side."""
    rules = contest.Rules(options.rounds, options.seconds, options.dynamic, options.scaling)
    measured = []
    with ExitStack() as stack:
        peers: list[PeerProcess] = []
        for number, row in enumerate(rows, 1):
            print(f"[{number}/{len(rows)}] {row.name}: ", end="", file=sys.stderr, flush=True)
            earlier = saved.rows.get(row.name) if options.reuse_peers else None
            reused = earlier if earlier and earlier.ratio else None
            if not reused and not peers:
                peers = start_peers(options, saved, stack)
            with tempfile.TemporaryDirectory() as folder:
                program = TexcProgram(row, Path(folder), options.texc, options.threads, options.cpu)
                result = contest.measure(row, program, [] if reused else peers, rules, reused)
            print(progress(result), file=sys.stderr)
            measured.append(result)
            if not reused:
                saved.rows[row.name] = result
                saved.save(path)
    return measured


def saved_results(rows: list[Row], saved: Results) -> list[Result]:
    return [saved.rows[row.name] for row in rows if row.name in saved.rows]


def write_documents(rows: list[Result], saved: Results) -> None:
    before, begin, rest = DOCUMENT.read_text().partition(MARKERS[0])
    _, end, after = rest.partition(MARKERS[1])
    if not end:
        sys.exit(f"{DOCUMENT} lacks the lines {MARKERS[0]} and {MARKERS[1]}")
    picture = DOCUMENT.with_suffix(".svg")
    picture.write_text(chart.svg([row for row in rows if row.group != "shapes"]))
    body = f"![Each row's ratio]({picture.name})\n\n{report.markdown(saved, rows)}"
    DOCUMENT.write_text(f"{before}{begin}\n\n{body}\n\n{end}{after}")


def main() -> int:
    options = parse_options()
    everything = all_rows(options.seed)
    rows = [row for row in everything if row.group in (options.group or GROUPS)]
    rows = [row for row in rows if options.only.search(row.name)]
    if not rows:
        sys.exit(f"no row's name matches {options.only.pattern}: --list shows them")
    if options.list:
        print("\n".join(f"# {row.group}: {row.name}\n{row.program}" for row in rows))
        return 0

    # Every contender inherits these cores, and XLA has no other limit on its threads.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    options.results.mkdir(parents=True, exist_ok=True)
    path = options.results / f"{options.cpu or 'native'}-{options.threads}-threads.json"
    saved = results.load(path, setting_of(options))
    measured = saved_results(rows, saved) if options.saved else run(rows, options, saved, path)
    if options.memory:
        saved.attention_megabytes = attention_megabytes(options.texc, 8192, options.threads)
        saved.scan_megabytes = scan_megabytes(options.texc, 65_536, options.threads)
        saved.save(path)
    print(report.markdown(saved, measured))
    if options.write:
        write_documents(saved_results(everything, saved), saved)
    return 1 if any(result.failed for result in measured) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except TexcError as failure:
        sys.exit(str(failure))
    except KeyboardInterrupt:
        sys.exit("interrupted; the rows that finished are saved")
