"""The `texc` command, which is a native program inside this package."""

import os
import signal
import sys
from pathlib import Path

from . import _core


def main() -> None:
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(_core.__file__).parent / "bin" / "texc", ["texc", *sys.argv[1:]])


if __name__ == "__main__":
    main()
