"""How another framework's graph, which holds only texts and tensors, refers to a kernel.

A *name* is the hash of a kernel's program and options, so it means one function in every process
and in every cache on disk. "NAME/10/001" is the gradient "001" of that function's gradient "10".
Beside the name, a graph may hold the *program* itself, as a saved kernel in Base64, and after a
comma the user's own backward pass. It then runs where the function was never built, or is gone.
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
from ._kernels import kernel_from

# The functions that were compiled from graphs' programs are kept within these bounds.
_MOST_LOADED = 256
_MOST_LOADED_BYTES = 256 << 20

_built: weakref.WeakValueDictionary[str, Differentiable] = weakref.WeakValueDictionary()
_loaded: collections.OrderedDict[str, tuple[Differentiable, int]] = collections.OrderedDict()
_lock = threading.Lock()


def _saved(function: Differentiable) -> list[bytes]:
    kernels = (
        [function.kernel] if function.backward is None else [function.kernel, function.backward]
    )
    return [_core._serialize_without_code(kernel._code) for kernel in kernels]


def _as_text(saved: list[bytes]) -> str:
    return ",".join(base64.b64encode(each).decode() for each in saved)


def register(function: Differentiable, longest: int) -> tuple[str, Differentiable, str | None]:
    """Its name; what `find` gives while the caller holds it; and its program, if that is short."""
    try:
        saved = _saved(function)
    except Error:  # What an extern stage computes is unknown, so no other may have its name.
        name, program = uuid.uuid4().hex, None
    else:
        whole = b"".join(saved)
        name = f"{function.kernel._target or 'any'}-{hashlib.sha256(whole).hexdigest()[:32]}"
        program = _as_text(saved) if len(whole) <= longest else None
    with _lock:
        return name, _built.setdefault(name, function), program


def program_of(name: str) -> str:
    """That of a function which this process has built. It is empty if that cannot be saved."""
    try:
        return _as_text(_saved(_built[name.partition("/")[0]]))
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
    codes = (_core._deserialize(base64.b64decode(each)) for each in program.split(",", 1))
    function = Differentiable(*map(kernel_from, codes))
    with _lock:
        _loaded[name] = function, len(program)
        while len(_loaded) > 1 and (
            len(_loaded) > _MOST_LOADED
            or sum(size for _, size in _loaded.values()) > _MOST_LOADED_BYTES
        ):
            _loaded.popitem(last=False)
    return function
