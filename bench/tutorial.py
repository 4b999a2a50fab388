"""Times each step of docs/tutorial.md, with the schedules that the page shows."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]


def speed_of(text: str, *flags: str) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".te") as program:
        program.write(text)
        program.flush()
        command = [f"{CHECKOUT}/build/bin/texc", "bench", program.name, "--json", "--no-limits"]
        result = json.loads(subprocess.check_output([*command, *flags]))
    return f"{result['median_ms']:8.1f} ms {result['gflops']:6.1f} GFLOP/s"


def main() -> None:
    sections = (CHECKOUT / "docs" / "tutorial.md").read_text().split("\n## ")
    blocks = [
        (s.partition("\n")[0], re.findall(r"```te\n(.*?)```", s, re.DOTALL)) for s in sections
    ]
    (_, [program]), *steps = [(title, texts) for title, texts in blocks if texts]
    for title, [schedule] in steps:
        print(f"{title:40}{speed_of(program + schedule)}", flush=True)
    print(f"{'The automatic schedule':40}{speed_of(program)}")


if __name__ == "__main__":
    main()
