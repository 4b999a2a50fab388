"""Times the compiler on large programs, and on a tenth of each."""

import argparse
import resource
import subprocess
import tempfile
from pathlib import Path

from large_programs import FAMILIES

TEXC = Path(__file__).parents[1] / "build" / "bin" / "texc"


def seconds_to_compile(text: str, flags: list[str], target: str) -> float:
    """CPU time, over all threads, of a whole process that reads the program and writes its code."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "program.te")
        program.write_text(text)
        command = ["build", "-o", f"{folder}/program.o"]
        if target == "cuda":
            command = ["lower", "--emit", "cuda", "--arch", "sm_80"]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([TEXC, *command, program, *flags], check=True, stdout=subprocess.DEVNULL)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev scaling", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(FAMILIES)}")
    parser.add_argument("--target", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--times", type=float, default=1, help="multiplies each program's size")
    parser.add_argument("--show", action="store_true", help="prints the programs instead")
    arguments = parser.parse_args()
    for name in set(arguments.names) - FAMILIES.keys():
        parser.error(f"there is no program called {name}")

    for name in arguments.names or FAMILIES:
        family = FAMILIES[name]
        count = round(family.count * arguments.times)
        if arguments.show:
            print(f"# {' '.join(family.flags)}\n{family.text(count)}")
            continue
        tenth, whole = (
            seconds_to_compile(family.text(size), list(family.flags), arguments.target)
            for size in (count // 10, count)
        )
        print(f"{name:20} {count:6} {whole:6.2f} s, {whole / tenth:4.1f}x a tenth", flush=True)


if __name__ == "__main__":
    main()
