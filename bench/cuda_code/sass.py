"""Finds the main loop in a kernel's machine code (SASS), as `nvdisasm` prints it."""

import re
from collections import Counter
from dataclasses import dataclass

# The last two are `wgmma`, for which one instruction does the work of many of the others.
TENSOR_OPCODES = ("HMMA", "IMMA", "HGMMA", "IGMMA")
# Where there is no tensor instruction, these mark the main loop.
ARITHMETIC_OPCODES = ("FFMA", "DFMA", "HFMA2", "FADD", "FMUL")

SECTION = re.compile(r"^\s*\.section\s+\.text\.(\w+)", re.MULTILINE)
LABEL = re.compile(r"(\.L\w+):")
INSTRUCTION = re.compile(r"\s*/\*[0-9a-f]+\*/\s+(@!?\w+\s+)?(\w+)(.*);")
TARGET = re.compile(r"`\((\.L\w+)\)")


@dataclass(frozen=True)
class Loop:
    opcodes: Counter[str]  # Without their modifiers.

    def count(self, opcodes: tuple[str, ...]) -> int:
        return sum(self.opcodes[opcode] for opcode in opcodes)

    def rank(self, work: tuple[str, ...]) -> tuple[int, int]:
        return self.count(work), -self.opcodes.total()

    @property
    def tensor_share(self) -> float:
        return self.count(TENSOR_OPCODES) / self.opcodes.total()


def functions(listing: str) -> dict[str, str]:
    """The code of each function, by its name."""
    _, *parts = SECTION.split(listing)
    return dict(zip(parts[::2], parts[1::2], strict=True))


@dataclass(frozen=True)
class Instruction:
    opcode: str
    following: tuple[int, ...]  # The positions of those that may run next.


def instructions_of(code: str) -> list[Instruction]:
    labels: dict[str, int] = {}
    found: list[re.Match[str]] = []
    for line in code.splitlines():
        if label := LABEL.match(line):
            labels[label[1]] = len(found)
        elif instruction := INSTRUCTION.match(line):
            found.append(instruction)

    def following(position: int, match: re.Match[str]) -> tuple[int, ...]:
        predicate, opcode, operands = match.groups()
        target = TARGET.search(operands)
        jumps = (labels[target[1]],) if opcode == "BRA" and target else ()
        is_certain = not predicate and "," not in operands and ".DIV" not in operands
        return jumps if opcode in ("BRA", "EXIT") and is_certain else (*jumps, position + 1)

    return [Instruction(match[2], following(i, match)) for i, match in enumerate(found)]


def usual_step(code: list[Instruction], start: int, end: int, work: tuple[str, ...]) -> Loop:
    """The shortest of the paths through a loop that multiply most. None enters an inner loop."""
    inner = {i for i in range(start, end) for to in code[i].following if start < to <= i}
    paths: dict[int, Counter[str]] = {start: Counter()}
    for position in range(start, end):
        if position in paths and position not in inner:
            path = paths[position] + Counter([code[position].opcode])
            for to in (to for to in code[position].following if to > position):
                paths[to] = max(path, paths.get(to, path), key=lambda p: Loop(p).rank(work))
    return Loop(paths[end] + Counter([code[end].opcode]) if end in paths else Counter())


def main_loop(listing: str) -> Loop | None:
    """The usual step of the loop that multiplies most in one."""
    code = instructions_of(listing)
    # A loop runs from a label to the last branch back to it.
    ends = {to: i for i, each in enumerate(code) for to in each.following if to <= i}
    has_tensor_cores = any(each.opcode in TENSOR_OPCODES for each in code)
    work = TENSOR_OPCODES if has_tensor_cores else ARITHMETIC_OPCODES
    steps = [usual_step(code, start, end, work) for start, end in ends.items()]
    best = max(steps, key=lambda step: step.rank(work), default=None)
    return best if best and best.count(work) else None
