#!/usr/bin/env bash
# Installs the Python package in each way that pip can, and runs its tests outside the checkout.
# Usage: check_python.sh ENVIRONMENT, where that has the tests' requirements.
environment=$(realpath "$1")
source "$(dirname "${BASH_SOURCE[0]}")/scratch.sh"
export PIP_DISABLE_PIP_VERSION_CHECK=1

step "pip install of the checkout, into an empty environment"
"$environment/bin/python" -m venv empty
empty/bin/pip install --quiet "$checkout"
expect_working_command empty/bin/texc
empty/bin/python -c 'import numpy, texc; assert texc.ops.reduce_sum(numpy.ones(3)) == 3'

step "A wheel from a git URL"
empty/bin/pip wheel --quiet --no-deps "git+$(git_url)"
"$environment/bin/pip" install --quiet --no-deps --force-reinstall texc-*.whl

step "The tests, on that wheel"
mkdir tests
cp -r "$checkout/tests/python" tests
cp -r "$checkout/examples" .
"$environment/bin/pytest" --quiet tests/python --ignore tests/python/test_cuda.py
# PyTorch must not take the simulator for a GPU, so these have a process of their own.
LD_LIBRARY_PATH=$checkout/build/sim "$environment/bin/pytest" --quiet tests/python/test_cuda.py

step "The snippets of the manual"
"$environment/bin/pytest" --quiet -p no:cacheprovider "$checkout/tests/docs" "$checkout/tests/bench"
