"""Measures one row: results are checked, and then the contenders take turns."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from peer_process import LIBRARIES, PeerProcess
from peers import UnsupportedError
from results import DYNAMIC, ONE_THREAD, TEXC, Result
from row import Row
from texc_program import TexcError, TexcProgram

# A library this many times slower than the fastest, after some rounds, sits out the rest.
HOPELESS = 3
ROUNDS_FOR_ALL = 2
FINGERPRINT_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Rules:
    rounds: int
    seconds: float
    dynamic: bool  # Whether texc also runs with symbolic sizes,
    scaling: bool  # and on one thread.


def fingerprint(program: TexcProgram) -> list[float]:
    """The outputs' length and a few random projections: a wrong element moves them."""
    values = np.concatenate([np.load(path).ravel() for path in program.outputs.values()])
    values = values.view(values.real.dtype)
    random = np.random.default_rng(0)
    projections = [(values * random.uniform(-1, 1, len(values))).sum() for _ in range(3)]
    return [float(x) for x in (np.sqrt(np.square(values, dtype=float).sum()), *projections)]


def expect_outputs(program: TexcProgram, expected: list[float]) -> None:
    allowed = FINGERPRINT_TOLERANCE * expected[0]
    if not np.allclose(fingerprint(program), expected, rtol=0, atol=allowed):
        raise TexcError("its results differ from those that the libraries agreed with")


def admit(
    peers: Sequence[PeerProcess], row: Row, program: TexcProgram, result: Result
) -> list[PeerProcess]:
    """The peers that can run the row, and get texc's results."""
    admitted = []
    for peer in peers:
        try:
            compile_ms = peer.ask("prepare", row, program.inputs, list(program.outputs.values()))
        except UnsupportedError as error:
            result.notes[peer.name] = str(error)
            continue
        if compile_ms is None:
            result.notes[peer.name] = "its results differ from texc's"
            result.failed |= peer.name in LIBRARIES
        else:
            result.compile_ms[peer.name] = compile_ms
            admitted.append(peer)
    return admitted


def hopeless(name: str, result: Result) -> bool:
    fastest = result.fastest_library
    if fastest is None or name not in LIBRARIES:
        return False
    return result.ms[name] > HOPELESS * result.ms[fastest]


def time_peer(peer: PeerProcess, seconds: float, result: Result) -> None:
    try:
        result.record(peer.name, peer.ask("time", seconds))
    except UnsupportedError as error:
        result.notes[peer.name] = str(error)


def take_turns(
    peers: Sequence[PeerProcess], row: Row, program: TexcProgram, rules: Rules, result: Result
) -> None:
    runs = []
    for number in range(rules.rounds):
        peers = [peer for peer in peers if peer.name not in result.notes]
        if number >= ROUNDS_FOR_ALL:
            peers = [peer for peer in peers if not hopeless(peer.name, result)]
        runs.append(program.bench(rules.seconds, limits=row.against_peak))
        result.record(TEXC, runs[-1]["median_ms"])
        if rules.dynamic and not row.dynamic:
            result.record(DYNAMIC, program.bench(rules.seconds, dynamic=True)["median_ms"])
        if rules.scaling:
            result.record(ONE_THREAD, program.bench(rules.seconds, threads=1)["median_ms"])
        for peer in peers:
            time_peer(peer, rules.seconds, result)
    result.compile_ms[TEXC] = statistics.median(run["compile_ms"] for run in runs)
    if row.against_peak:
        gflops = 2 * row.sizes["n"] * row.sizes["l"] * row.sizes["m"] / result.ms[TEXC] / 1e6
        result.share_of_peak = gflops / max(run["peak_gflops"] for run in runs)


def measure(
    row: Row, program: TexcProgram, peers: Sequence[PeerProcess], rules: Rules, saved: Result | None
) -> Result:
    """With `saved`, the libraries' times and verdict come from there."""
    result = Result(row.name, row.group)
    try:
        program.run()
        if saved:
            result.ms = {name: ms for name, ms in saved.ms.items() if name in LIBRARIES}
            expect_outputs(program, saved.fingerprint)
        result.fingerprint = fingerprint(program)
        admitted = admit(peers, row, program, result)
        if rules.dynamic:
            program.run(dynamic=True)
            expect_outputs(program, result.fingerprint)
        take_turns(admitted, row, program, rules, result)
    except TexcError as error:
        result.notes[TEXC] = str(error)
        result.failed = True
    return result
