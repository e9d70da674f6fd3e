"""The program that a turn's sandbox is started with.

It and the modules that it imports use only the standard library, because the sandbox's Python has no other package.
They guard nothing: the agent runs as the same user. `worker/turn/launch.py` sets the variables that they read.
"""

import gc
import os
import sys

# Python runs isolated here, so the staged copy of this package is not on its path.
sys.path.insert(0, __file__.removesuffix("/worker/image/entrypoint.py"))

from worker.image.importer import import_from_open_folders

import_from_open_folders()

from worker.image.preload import preload_git  # noqa: E402

# A clone comes next, and git can be read while Python imports the rest.
if not os.path.exists(".git"):  # noqa: PTH110
    preload_git()

# Importing makes no garbage, so looking for some would only cost time.
gc.disable()
from worker.image.turn import run_turn  # noqa: E402

gc.freeze()
gc.enable()

if __name__ == "__main__":
    run_turn()
