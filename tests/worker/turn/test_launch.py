"""What a sandbox is given."""

import pytest

from drew.config.loading import parse_config
from drew.model.turns.turn import TurnId
from drew.turns.spec import TurnSpec
from worker.turn.launch import input_files

SETUP = 'setup = "make"\n'
SERVICE = '[[repos.services]]\nname = "db"\nimage = "postgres"\n'
TURN_S, SETUP_S = 600, 2400


@pytest.mark.parametrize(
    ("settings", "stages_s"),
    [
        ("", [TURN_S]),
        (SETUP, [TURN_S, SETUP_S, TURN_S]),
        (SERVICE, [TURN_S, SETUP_S, TURN_S]),
        (SETUP + SERVICE, [TURN_S, SETUP_S, TURN_S, SETUP_S, TURN_S]),
    ],
)
def test_the_hosts_limit_covers_the_time_before_each_restart_of_the_turns_clock(tmp_path, settings, stages_s):
    config = parse_config(f'worker_timeout_s = {SETUP_S}\n[[repos]]\nname = "acme/shop"\n{settings}', tmp_path)
    words = {"repo": "acme/shop", "profile": "review", "frame": "", "message": "why?", "capability": "read"}
    spec = TurnSpec(turn=TurnId("A", 1), session_id="s", resume=False, timeout_s=TURN_S, budget_usd=1, **words)
    assert float(input_files(spec, config)["limit_s"]) == sum(stages_s)
