"""Runs each snippet of the manual by its language. docs/testing.md has the rules.

With TEXC_UPDATE_GOLDEN=1, output that the manual shows is rewritten instead of compared.
"""

import importlib.util
import os
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from snippets import CHECKOUT, PAGES, all_snippets, snippets_of

import texc as te


def each(*languages):
    snippets = [snippet for language in languages for snippet in all_snippets(language)]
    return pytest.mark.parametrize("snippet", snippets, ids=str)


def expect_shown(snippet, actual):
    if "TEXC_UPDATE_GOLDEN" in os.environ and actual != snippet.text:
        now = next(s for s in snippets_of(snippet.page) if s.text == snippet.text)
        lines = snippet.page.read_text().splitlines(keepends=True)
        lines[now.line : now.line + now.text.count("\n")] = [actual]
        snippet.page.write_text("".join(lines))
    else:
        assert snippet.text == actual


def test_every_snippet_is_in_a_language_that_runs():
    known = {"te", "ir", "sh", "console", "python", "cpp", "c", "cmake", "text"}
    assert [str(snippet) for snippet in all_snippets() if snippet.language not in known] == []
    # A diagram, a grammar, and a report of the simulator's, which its own tests pin.
    assert [snippet.page.name for snippet in all_snippets("text")] == [
        "architecture.md",
        "saved-kernels.md",
        "simulator.md",
    ]


# The language


def program_of(snippet):
    """A lone schedule is for the last program above it, or else for the README's matmul."""
    if not snippet.text.startswith("schedule {"):
        return snippet.text
    above = [*snippets_of(PAGES[0], "te"), *snippet.before("te")]
    return [s.text for s in above if "schedule {" not in s.text][-1] + snippet.text


@each("te")
def test_a_program_gives_the_right_answer(snippet, folder):
    text = program_of(snippet)
    if snippet.info == "te faulty":
        with pytest.raises(te.Error):
            te.parse_program(text)
        return

    (folder.path / "program.te").write_text(text)
    inputs, outputs, _ = te.parse_program(text)
    size = 37
    kernel = te.build(inputs, outputs)
    sizes = set(kernel.size_names) - set(kernel.computed_size_names)
    flags = [f"--size {name}={size}" for name in sizes]
    random = np.random.default_rng(1)
    for tensor in inputs:
        shape = [n if isinstance(n, int) else size for n in tensor.shape]
        np.save(folder.path / tensor.name, random.integers(0, 9, shape).astype(tensor.dtype))
        flags.append(f"--in {tensor.name}={tensor.name}.npy")

    def results(way):
        files = " ".join(f"--out {tensor.name}={tensor.name}.npy" for tensor in outputs)
        folder.shell(f"texc run program.te {way} {' '.join(flags)} {files}")
        return [np.load(folder.path / f"{tensor.name}.npy") for tensor in outputs]

    compiled = results("--target cuda" if " bind " in text else "")
    # The interpreter would take minutes over the tutorial's matrices.
    reference = "--schedule auto" if compiled[0].size > 100_000 else "--interpret"
    for actual, expected in zip(compiled, results(reference), strict=True):
        tolerance = 4 * np.finfo(np.float16).eps if actual.dtype == np.float16 else 1e-5
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=1e-30)


@each("ir")
def test_loops_are_those_of_the_program_above(snippet, folder):
    """What follows `ir` in the block's first line are flags for `texc lower`."""
    (folder.path / "program.te").write_text(program_of(snippet.before("te")[-1]))
    flags = snippet.info.removeprefix("ir")
    expect_shown(snippet, folder.shell(f"texc lower program.te --threads 2 {flags}"))


# Commands


def check_dev(words, _folder):
    assert re.search(rf"^  {words[1]}\b", (CHECKOUT / "dev").read_text(), re.MULTILINE)
    for flag in (word.partition("=")[0] for word in words if word.startswith("--")):
        places = [CHECKOUT / name for name in ("dev", "bench", "examples", "tests")]
        assert subprocess.run(["grep", "-rqF", "--", flag, *places]).returncode == 0, flag


def check_test_filter(words, folder):
    if not any(word.endswith("_tests") and (CHECKOUT / word).exists() for word in words):
        pytest.skip("./dev test has not built that program")
    assert "\n  " in folder.shell(f"env {shlex.join(words)} --gtest_list_tests")


def check_packages(words, _folder):
    assert set(words[3:]) <= set(re.findall(r"[\w+.-]+", (CHECKOUT / "dev").read_text()))


def check_path(path):
    def check(_words, _folder):
        assert (CHECKOUT / path).exists()

    return check


# These take minutes, change the checkout or the system, or need a GPU or a network. So they are
# only checked to name things that exist.
NOT_RUN = {
    r"(\w+=\S+ )*\./dev ": lambda words, folder: check_dev(words[words.index("./dev") :], folder),
    r"(\w+=\S+ )*build/bin/\w+_tests ": check_test_filter,
    r"sudo apt install ": check_packages,
    r"pip install \. ": check_path("pyproject.toml"),
    r"pip install build/wheel/": check_path("python/wheel/build.sh"),
    r"gpu-bundle/run ": check_path("bench/gpu/run"),
    r"python src/maths/fit\.py ": check_path("src/maths/fit.py"),
}


@each("sh")
def test_commands_succeed(snippet, folder):
    for command in snippet.text.replace("\\\n", "").splitlines():
        check = next((NOT_RUN[start] for start in NOT_RUN if re.match(start, command + " ")), None)
        if check is None:
            folder.shell(command)
        else:
            check(shlex.split(command, comments=True), folder)


@each("console")
def test_commands_print_what_is_shown(snippet, folder):
    commands = [line for line in snippet.text.splitlines() if line.startswith("$ ")]
    expect_shown(snippet, "".join(f"{c}\n{folder.shell(c[2:], check=False)}" for c in commands))


# Other languages. A snippet goes on from those above it on its page.


@each("python")
def test_python_runs(snippet, folder, monkeypatch):
    monkeypatch.chdir(folder.path)
    names = {}
    for part in [*snippet.before("python"), snippet]:
        exec(compile("\n" * part.line + part.text, part.page, "exec"), names)


def is_a_compiled_test(snippet):
    return any(snippet.text == p.read_text() for p in CHECKOUT.glob("tests/*/example_test.cpp"))


@pytest.fixture(scope="session")
def fragments(tmp_path_factory):
    """One program for all the fragments of C++, as each compile takes seconds."""
    includes, cases = ['#include "docs/context.h"'], []
    for snippet in all_snippets("cpp"):
        if is_a_compiled_test(snippet):
            continue
        includes += re.findall(r"^#include .*", snippet.text, re.MULTILINE)
        parts = [part for part in snippet.before("cpp") if not is_a_compiled_test(part)] + [snippet]
        cases.append(f'if (argv[1] == std::string("{snippet}"))')
        for part in parts:
            code = re.sub(r"^#include .*", "", part.text, flags=re.MULTILINE)
            cases.append(f'{{\n#line {part.line + 1} "{part.page}"\n{code}')
        cases.append("return 0;" + "}" * len(parts))

    program = tmp_path_factory.mktemp("cpp") / "fragments"
    source = "\n".join([*includes, "int main(int, char** argv) {", *cases, "return 1; }"])
    torch = Path(importlib.util.find_spec("torch").origin).parent
    flags = [f"-I{CHECKOUT}/include", f"-I{CHECKOUT}/tests", f"-I{torch}/include", "-fopenmp"]
    library = [f"-L{CHECKOUT}/build/lib", "-ltexc", f"-Wl,-rpath,{CHECKOUT}/build/lib"]
    command = ["c++", "-std=c++20", *flags, "-x", "c++", "-", *library, "-o", program]
    subprocess.run(command, input=source, text=True, check=True)
    return program


@each("cpp")
def test_cpp_runs(snippet, folder, fragments):
    if not is_a_compiled_test(snippet):
        folder.shell(f"{fragments} {snippet}")


@each("c")
def test_c_is_a_file_that_the_pages_commands_compile(snippet):
    name = snippet.text.splitlines()[0].removeprefix("// ")
    assert any(f"$ cc {name} " in s.text for s in snippets_of(snippet.page, "console"))


@each("cmake")
def test_cmake_builds_a_host(snippet, folder):
    (folder.path / "app.cpp").write_text('#include <texc/expr.h>\nint main() { texc::var("n"); }')
    start = "cmake_minimum_required(VERSION 3.25)\nproject(app CXX)\nadd_executable(app app.cpp)\n"
    (folder.path / "CMakeLists.txt").write_text(start + snippet.text)
    folder.shell("cmake --install build --prefix $PWD/prefix")
    folder.shell("cmake -B out -DCMAKE_PREFIX_PATH=$PWD/prefix && cmake --build out && out/app")
