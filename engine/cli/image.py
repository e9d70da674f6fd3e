"""`drew image build`."""

import contextlib
import re

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from drew.errors import DrewError
from drew.text import one_line
from engine.cli.common import tell
from worker.docker_api import DockerApi
from worker.image.build import build_image, image_tag


async def build_with_progress(build_args: list[str], network: str | None) -> str:
    if wrong := next((pair for pair in build_args if "=" not in pair), None):
        raise DrewError(f"--build-arg takes NAME=VALUE, not {wrong}.")
    arguments = dict(pair.split("=", 1) for pair in build_args)
    console = Console(stderr=True)
    columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=None)

        def on_output(output: str) -> None:
            if step := re.match(r"Step (\d+)/(\d+) : (.*)", output):
                bar.update(task, completed=int(step[1]), total=int(step[2]), description=one_line(step[3], 40))
                if not console.is_terminal:
                    tell(one_line(step[0], 100))

        with contextlib.closing(DockerApi()) as docker:
            await docker.call(lambda api: build_image(api, on_output, arguments, network))
    return f"Built {image_tag()}."
