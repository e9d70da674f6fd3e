"""The first mirror of a repository, with a progress bar, and the files in it that tell of its toolchain."""

import re

from drew.toolchain import is_telling
from engine.cli.progress import progress_bar
from worker.gateway.git import git
from worker.gateway.mirror import Mirror

_MOST_FILES = 100


async def telling_files(mirror: Mirror) -> dict[str, str]:
    with progress_bar(f"Mirroring {mirror.repo.name}") as advance:

        def on_progress(output: str) -> None:
            for stage, done, total in re.findall(r"(\w+ \w+): +\d+% \((\d+)/(\d+)\)", output)[-1:]:
                advance(int(done), int(total), f"{mirror.repo.name}: {stage}")

        await mirror.refresh(on_progress)
    listed = (await git(mirror.path, "ls-tree", "-r", "-z", "--name-only", "HEAD")).decode(errors="replace").split("\0")
    paths = sorted(filter(is_telling, listed), key=lambda path: path.count("/"))[:_MOST_FILES]
    return {
        path: (await git(mirror.path, "cat-file", "blob", f"HEAD:{path}")).decode(errors="replace") for path in paths
    }
