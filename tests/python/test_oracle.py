"""Every function and operator, with its gradient, against PyTorch or NumPy in float64."""

import re
from pathlib import Path

import pytest
import torch
from oracle.comparison import check
from oracle.data import Floats
from oracle.functions import ALIASES, FUNCTIONS
from oracle.operators import OPERATORS

import texc as te


@pytest.fixture(autouse=True)
def one_reference_thread():
    """On tensors of this size, PyTorch's threads only take the cores from texc's."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def numbered(table):
    return {f"{name}-{i}": case for name, cases in table.items() for i, case in enumerate(cases)}


FUNCTION_CASES = numbered(FUNCTIONS)
OPERATOR_CASES = numbered(OPERATORS)
WITH_FLOATS = [
    name for name, case in FUNCTION_CASES.items() if any(isinstance(x, Floats) for x in case.inputs)
]


def test_every_function_has_a_case():
    stubs = Path(te.__file__).with_name("_core.pyi").read_text()
    functions = set(re.findall(r"^def ([^_]\w*)\([^)]*\) -> (?:Expr|Any):", stubs, re.MULTILINE))
    functions |= set(re.findall(r"^(\w+): _(?:Unary|Binary|Select)$", stubs, re.MULTILINE))
    functions |= {"argmin", "argmax"}
    reducers = {name for name, value in vars(te).items() if isinstance(value, te.Reducer)}
    assert (functions | reducers) - ALIASES == set(FUNCTIONS)


def test_every_operator_has_a_case():
    assert set(dir(te.ops)) == set(OPERATORS)


@pytest.mark.parametrize("name", FUNCTION_CASES)
def test_function(name):
    check(name, FUNCTION_CASES[name], "float32")


@pytest.mark.parametrize("name", WITH_FLOATS)
def test_function_in_float64(name):
    check(name, FUNCTION_CASES[name], "float64")


@pytest.mark.parametrize("name", OPERATOR_CASES)
def test_operator(name):
    check(name, OPERATOR_CASES[name], "float32")
