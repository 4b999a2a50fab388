import os
import subprocess
import sys
import textwrap

import pytest

os.environ["TEXC_CACHE"] = "off"


@pytest.fixture
def python():
    """Runs a script in a new process, and returns what it prints."""

    def run(script, *arguments, **environment):
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)],
            capture_output=True,
            text=True,
            env=os.environ | environment,
            timeout=600,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
