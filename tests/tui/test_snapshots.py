"""After a change that is meant to show: pytest tests/tui/test_snapshots.py --snapshot-update"""

from functools import partial

import pytest

from tests.rig.console import without_waits
from tests.tui.pictures import KEYS, console_for, go_to

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("size", [(80, 24), (132, 40)], ids=["small", "large"])
@pytest.mark.parametrize("name", KEYS)
def test_screen(snap_compare, name, size):
    with without_waits(console_for(name)) as console:
        assert snap_compare(console, terminal_size=size, run_before=partial(go_to, name))
