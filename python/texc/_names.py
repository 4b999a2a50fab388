"""How another framework's graph, which holds only texts and tensors, refers to a kernel.

A *name* is the hash of a kernel's program and options, so it means one function in every process
and in every cache on disk. "NAME/10/001" is the gradient "001" of that function's gradient "10".
Beside the name, a graph may hold the *program* itself, as a saved kernel in Base64. It then runs
where the function was never built, or is gone.
"""

import base64
import collections
import hashlib
import threading
import uuid
import weakref

from . import _core
from ._core import Error
from ._derivatives import Differentiable
from ._kernels import Kernel, kernel_from

# The functions that were compiled from graphs' programs are kept within these bounds.
_MOST_LOADED = 256
_MOST_LOADED_BYTES = 256 << 20

_built: weakref.WeakValueDictionary[str, Differentiable] = weakref.WeakValueDictionary()
_loaded: collections.OrderedDict[str, tuple[Differentiable, int]] = collections.OrderedDict()
_lock = threading.Lock()


def register(kernel: Kernel, longest: int) -> tuple[str, Differentiable, str | None]:
    """Its name; what `find` gives while the caller holds it; and its program, if that is short."""
    try:
        saved = _core._serialize_without_code(kernel._code)
    except Error:  # What an extern stage computes is unknown, so no other may have its name.
        name, program = uuid.uuid4().hex, None
    else:
        name = f"{kernel._target or 'any'}-{hashlib.sha256(saved).hexdigest()[:32]}"
        program = base64.b64encode(saved).decode() if len(saved) <= longest else None
    with _lock:
        return name, _built.setdefault(name, Differentiable(kernel)), program


def program_of(name: str) -> str:
    """That of a function which this process has built. It is empty if that cannot be saved."""
    code = _built[name.partition("/")[0]].kernel._code
    try:
        return base64.b64encode(_core._serialize_without_code(code)).decode()
    except Error:
        return ""


def find(name: str, program: str) -> Differentiable:
    root, *gradients = name.split("/")
    found = _built.get(root) or _load(root, program)
    for wanted in gradients:
        found = found.gradient(wanted)
    return found


def _load(name: str, program: str) -> Differentiable:
    if not program:
        raise Error(
            f"the graph calls the texc function {name}, which this process does not have\n"
            "note: torch.export saves a function with its graph, unless it has an extern stage or"
            " is built with savable=False"
        )
    with _lock:
        if name in _loaded:
            _loaded.move_to_end(name)
            return _loaded[name][0]
    function = Differentiable(kernel_from(_core._deserialize(base64.b64decode(program))))
    with _lock:
        _loaded[name] = function, len(program)
        while len(_loaded) > 1 and (
            len(_loaded) > _MOST_LOADED
            or sum(size for _, size in _loaded.values()) > _MOST_LOADED_BYTES
        ):
            _loaded.popitem(last=False)
    return function
