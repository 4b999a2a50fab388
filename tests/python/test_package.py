import ast
import itertools
import re
import subprocess
import sys
from pathlib import Path

import pytest

import texc as te
from texc._array_methods import ArrayMethods
from texc._missing import explained

# Each imports its library and compiles with it, and gives a function that doubles an array.
USES = {
    "texc": """
import texc as te
A = te.placeholder((3,), "float64")
doubles.append(te.build([A], [te.compute((3,), lambda i: 2 * A[i])]))
""",
    "numba": """
import numba
doubles.append(numba.njit(lambda x: 2 * x))
""",
    "jax": """
import jax
doubles.append(jax.jit(lambda x: 2 * x))
""",
    "torch": """
import contextlib, torch
with contextlib.suppress(ImportError):
    import triton  # PyTorch's compiler for GPUs, which holds an LLVM
doubles.append(lambda x: (2 * torch.from_numpy(x)).numpy())
""",
}


@pytest.mark.parametrize("other", ["jax", "numba", "torch"])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("scope", ["RTLD_LOCAL", "RTLD_GLOBAL"])
def test_it_lives_beside_another_llvm(python, other, order, scope):
    """Each library works as it is loaded, and compiles again once both are."""
    check = "assert all(f(np.ones(3)).tolist() == [2, 2, 2] for f in doubles)\n"
    script = "import os, sys, numpy as np\ndoubles = []\n"
    for library in ["texc", other][::order] * 2:
        flag = scope if library == "texc" or other == "numba" else "RTLD_LOCAL"
        script += f"sys.setdlopenflags(os.RTLD_NOW | os.{flag})" + USES[library] + check
    assert python(script + "print(len(doubles))") == "4\n"


def test_importing_it_leaves_pytorch_alone(python):
    assert python("import sys, texc; print('torch' in sys.modules)") == "False\n"


def test_the_command_is_there():
    done = subprocess.run([sys.executable, "-m", "texc", "--version"], capture_output=True)
    assert te.__version__ in done.stdout.decode()
    assert (
        subprocess.run([sys.executable, "-m", "texc", "run"], capture_output=True).returncode == 2
    )


@pytest.mark.parametrize(
    ("library", "package"), [("libfmt.so.9", "libfmt9"), ("libz.so.1", "zlib1g")]
)
def test_a_missing_library_is_named_by_its_package(library, package):
    error = ImportError(f"{library}: cannot open shared object file: No such file or directory")
    assert str(explained(error)).endswith(f"apt install {package}")


def declared_in(body):
    functions = [node.name for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    values = [n.target.id for n in body if isinstance(n, ast.AnnAssign) and n.value is None]
    return {name for name in itertools.chain(functions, values) if not name.startswith("__")}


def test_the_stub_declares_what_the_extension_has():
    stub = ast.parse((Path(te.__file__).parent / "_core.pyi").read_text()).body
    stub = [node for node in stub if "type_check_only" not in ast.unparse(node)]
    added = {"op", "_repr_html_", *vars(ArrayMethods)}  # By the package's Python half.
    owners = [(te._core, stub)] + [
        (getattr(te._core, node.name), node.body)
        for node in stub
        if isinstance(node, ast.ClassDef) and node.name != "_Form"
    ]
    for owner, body in owners:
        own = {name for name in vars(owner) if not name.startswith("__")}
        assert declared_in(body) - added == own - added


def public_members():
    """Each public name of the package and of its classes, with what it names."""
    for module in (te, te.cuda, te.torch):
        for name in getattr(module, "__all__", None) or vars(module):
            if not name.startswith("_"):
                value = getattr(module, name)
                yield name, value
                members = vars(value).items() if isinstance(value, type) else ()
                yield from ((f"{name}.{n}", m) for n, m in members if not n.startswith("_"))


def summary(value):
    """The docstring, without the signature that an extension's starts with."""
    text = value.__doc__ or ""
    return text.partition("\n\n")[2] if re.match(r"\w*\(", text) and " -> " in text else text


def test_everything_public_is_documented():
    assert [name for name, value in public_members() if value and not summary(value)] == []


def test_the_stub_repeats_the_extensions_docstrings():
    stub = ast.parse((Path(te.__file__).parent / "_core.pyi").read_text())
    pending = [(te._core, node) for node in stub.body]
    for owner, node in pending:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and not node.name.startswith("_"):
            value = getattr(owner, node.name)
            assert ast.get_docstring(node).strip() == summary(value), node.name
            pending += [(value, member) for member in node.body]
    for declared, text in itertools.pairwise(stub.body):
        if isinstance(declared, ast.AnnAssign) and isinstance(text, ast.Expr):
            assert text.value.value == summary(getattr(te, declared.target.id))


def test_a_type_checker_follows_a_program(tmp_path):
    (tmp_path / "host.py").write_text("""
import texc as te
n = te.var("n")
A = te.placeholder((n, 3), dtype="float32")
k = te.reduce_axis((0, 3))
B = te.compute((n,), lambda i: 2 * te.sum(te.exp(A[i, k]) + 1, axis=k))
reveal_type(te.build([A], [B], te.Schedule().parallel("B.i"), threads=2))
te.build([A], [B], threads="two")
""")
    command = [sys.executable, "-m", "mypy", "host.py"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "texc._kernels.Kernel" in report
    assert "host.py:8: error" in report
    assert "Found 1 error" in report
