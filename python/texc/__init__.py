"""A tensor-expression compiler: write only the maths, and get a fast kernel.

import texc as te

n = te.var("n")
A = te.placeholder((n,), "float32", name="A")
B = te.compute((n,), lambda i: te.exp(A[i]) + 1, name="B")
b = te.build([A], [B])(a)
"""

import importlib as _importlib
import typing as _typing

try:
    from . import _core
except ImportError as error:
    from ._missing import explained

    raise explained(error) from None

from . import _schedules
from . import cuda as cuda
from . import ops as ops
from ._core import *
from ._definitions import *
from ._kernels import *
from ._programs import *
from ._recurrences import *
from ._reducers import *

__version__ = _core.__version__

_schedules.add_methods()

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Imports `texc.torch` on first use, as PyTorch takes seconds and may be absent."""
        if name != "torch":
            raise AttributeError(f"module 'texc' has no attribute {name!r}")
        return _importlib.import_module("texc.torch")
