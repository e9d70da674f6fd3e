"""The worker image. Its tag is the hash of its Dockerfile, so an image of another version is never used by mistake."""

import contextlib
import functools
import hashlib
import io
from collections.abc import Callable, Mapping
from importlib.resources import files

from docker import APIClient
from docker.errors import APIError, NotFound
from docker.types import Mount

from drew.errors import DrewError

NAME = "drew-worker"


@functools.cache
def dockerfile() -> bytes:
    return (files("worker.image") / "Dockerfile").read_bytes()


def image_tag() -> str:
    return f"{NAME}:{hashlib.sha256(dockerfile()).hexdigest()[:12]}"


def claude_volume() -> Mount:
    """Claude Code, in a volume that Docker fills from the image.

    Where images are read through FUSE, as with rootless Docker, each container would read the binary again.
    """
    return Mount("/opt/claude", image_tag().replace(":", "-claude-"), "volume", read_only=True)


def has_image(api: APIClient, tag: str = "") -> bool:
    return bool(api.images(tag or image_tag(), quiet=True))


def build_image(
    api: APIClient, on_output: Callable[[str], None], build_args: Mapping[str, str], network: str | None = None
) -> None:
    recent = ""
    try:
        for chunk in api.build(
            fileobj=io.BytesIO(dockerfile()),
            tag=f"{NAME}:building",
            buildargs=dict(build_args),
            network_mode=network,
            forcerm=True,
            decode=True,
        ):
            if "error" in chunk:
                raise DrewError(f"The worker image did not build: {chunk['error']}\n{recent}".strip())
            if output := chunk.get("stream", ""):
                recent = (recent + output)[-600:]
                on_output(output)
        if not has_image(api):
            _fill_volume(api)
        # Named only now, so that no turn can find the volume half filled. Repositories' images start FROM `latest`.
        for tag in (image_tag().partition(":")[2], "latest"):
            api.tag(f"{NAME}:building", NAME, tag)
    except APIError as error:
        raise DrewError(f"The worker image did not build: {error.explanation}") from None


def _fill_volume(api: APIClient) -> None:
    with contextlib.suppress(NotFound):
        api.remove_volume(claude_volume()["Source"])
    host_config = api.create_host_config(mounts=[claude_volume()])
    api.remove_container(api.create_container(f"{NAME}:building", "true", host_config=host_config)["Id"])


def check_built_on_worker(api: APIClient, image: str) -> None:
    if not has_image(api, image):
        raise DrewError(f"Its `image`, {image}, is not on this machine. Build it FROM {NAME}.")
    ours, theirs = (api.inspect_image(tag)["RootFS"]["Layers"] for tag in (image_tag(), image))  # type: ignore[no-untyped-call]
    if theirs[: len(ours)] != ours:
        raise DrewError(f"Its `image`, {image}, is stale: it is not built on today's worker image. Build it again.")
