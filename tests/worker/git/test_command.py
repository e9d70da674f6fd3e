import asyncio

import pytest

from worker.git.command import git_process

pytestmark = pytest.mark.slow


async def test_the_pipes_of_a_git_that_has_exited_are_read_to_their_end(tmp_path):
    leaves_a_child = ("-c", "alias.linger=!(sleep 0.3; echo late) &", "linger")
    async with git_process(tmp_path, *leaves_a_child) as process:
        while process.returncode is None:
            await asyncio.sleep(0.005)

    assert process.stdout.at_eof()
    assert process.stderr.at_eof()
