"""The sandbox's programs, as they are staged for a turn."""

import ast
import json
import re
import subprocess
import sys

import pytest

from worker.turn.runtime import PROGRAMS, stage_runtime


def imported_by(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def test_the_programs_have_python_3_9s_syntax_and_import_only_each_other_and_the_standard_library(tmp_path):
    runtime = stage_runtime(tmp_path)
    files = list(runtime.rglob("*.py"))
    staged = {".".join(file.relative_to(runtime).with_suffix("").parts).removesuffix(".__init__") for file in files}
    imported = {name for file in files for name in imported_by(ast.parse(file.read_text(), feature_version=(3, 9)))}
    assert runtime / PROGRAMS / "entrypoint.py" in files
    assert [name for name in imported - staged if name.partition(".")[0] not in sys.stdlib_module_names] == []


@pytest.mark.slow
def test_a_turn_compiles_none_of_the_programs_but_one_that_was_changed(tmp_path):
    runtime = stage_runtime(tmp_path)
    changed = runtime / PROGRAMS / "supervisor.py"
    changed.write_text(f"{changed.read_text()}\n")
    load = f"import sys; sys.path.insert(0, {str(runtime)!r}); import worker.image.entrypoint"
    said = subprocess.run([sys.executable, "-ISBv", "-c", load], capture_output=True, text=True, check=True).stderr
    assert re.findall(rf"(?m)^# code object from ({re.escape(str(runtime))}.*\.py)$", said) == [str(changed)]


_LOAD = """
import json, sys
sys.path.insert(0, sys.argv[1])
opened = []
sys.addaudithook(lambda event, args: event == "open" and opened.append(str(args[0])))
__import__(sys.argv[2])
ours = {name: module for name, module in sys.modules.items() if name.startswith("worker.image.")}
print(json.dumps([{name: module.__file__ for name, module in ours.items()}, opened]))
"""


@pytest.mark.slow
def test_the_entrypoint_finds_the_modules_that_python_would_and_opens_none_by_an_absolute_path(tmp_path):
    runtime = stage_runtime(tmp_path)

    def load(module):
        return json.loads(subprocess.check_output([sys.executable, "-ISB", "-c", _LOAD, runtime, module]))

    (usual, opened_usually), (found, opened) = load("worker.image.turn"), load("worker.image.entrypoint")
    assert usual.items() <= found.items()
    assert set(usual.values()) <= set(opened_usually)
    assert not set(usual.values()) & set(opened)
