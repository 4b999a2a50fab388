"""A tensor-expression compiler: write only the maths, and get a fast kernel.

import texc as te

@te.jit
def softplus(x):
    return te.log1p(te.exp(x))
"""

import importlib as _importlib
import typing as _typing

try:
    from . import _core
except ImportError as error:
    from ._missing import explained

    raise explained(error) from None

from . import _advice, _array_methods, _notebook, _schedules, _updates
from . import cuda as cuda
from . import ops as ops
from ._core import *
from ._definitions import *
from ._jit import *
from ._kernels import *
from ._models import *
from ._programs import *
from ._recurrences import *
from ._reducers import *
from ._updates import *

__version__ = _core.__version__

einsum: _typing.Callable[..., _typing.Any] = ops.__getattr__("einsum")

for _module in (_advice, _array_methods, _notebook, _schedules, _updates):
    _module.add_methods()

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Imports `texc.torch` on first use, as PyTorch takes seconds and may be absent."""
        if name != "torch":
            raise _advice.for_module(name)
        return _importlib.import_module("texc.torch")
