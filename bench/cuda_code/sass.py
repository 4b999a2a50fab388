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
INSTRUCTION = re.compile(r"\s*/\*[0-9a-f]+\*/\s+(?:@!?\w+\s+)?(\w+)(.*);")
TARGET = re.compile(r"`\((\.L\w+)\)")


@dataclass(frozen=True)
class Loop:
    opcodes: Counter[str]  # Without their modifiers.

    def count(self, opcodes: tuple[str, ...]) -> int:
        return sum(self.opcodes[opcode] for opcode in opcodes)

    @property
    def tensor_share(self) -> float:
        return self.count(TENSOR_OPCODES) / self.opcodes.total()


def functions(listing: str) -> dict[str, str]:
    """The code of each function, by its name."""
    _, *parts = SECTION.split(listing)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def main_loop(code: str) -> Loop | None:
    """Of the loops that multiply and hold no other that does, the one that multiplies most."""
    opcodes: list[str] = []
    labels: dict[str, int] = {}
    ends: dict[int, int] = {}  # A loop runs from a label to the last branch back to it.
    for line in code.splitlines():
        if label := LABEL.match(line):
            labels[label[1]] = len(opcodes)
        elif instruction := INSTRUCTION.match(line):
            opcodes.append(instruction[1])
            target = TARGET.search(instruction[2])
            if instruction[1] == "BRA" and target and target[1] in labels:
                ends[labels[target[1]]] = len(opcodes)

    work = TENSOR_OPCODES if set(TENSOR_OPCODES) & set(opcodes) else ARITHMETIC_OPCODES
    loops = {span: Loop(Counter(opcodes[span[0] : span[1]])) for span in ends.items()}
    loops = {span: loop for span, loop in loops.items() if loop.count(work)}
    innermost = [
        loop
        for (start, end), loop in loops.items()
        if not any(start < first and last <= end for first, last in loops)
    ]
    return max(innermost, key=lambda loop: loop.count(work), default=None)
