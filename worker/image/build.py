"""The worker image. Its tag is the hash of its Dockerfile, so an image of another version is never used by mistake."""

import functools
import hashlib
import io
from collections.abc import Callable, Mapping
from importlib.resources import files

from docker import APIClient
from docker.errors import APIError

from drew.errors import DrewError

NAME = "drew-worker"


@functools.cache
def dockerfile() -> bytes:
    return (files("worker.image") / "Dockerfile").read_bytes()


def image_tag() -> str:
    return f"{NAME}:{hashlib.sha256(dockerfile()).hexdigest()[:12]}"


def has_image(api: APIClient, tag: str = "") -> bool:
    return bool(api.images(tag or image_tag(), quiet=True))


def build_image(
    api: APIClient, on_output: Callable[[str], None], build_args: Mapping[str, str], network: str | None = None
) -> None:
    recent = ""
    try:
        for chunk in api.build(
            fileobj=io.BytesIO(dockerfile()),
            tag=image_tag(),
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
        # Images of repositories' own toolchains start FROM this name.
        api.tag(image_tag(), NAME, "latest")
    except APIError as error:
        raise DrewError(f"The worker image did not build: {error.explanation}") from None


def check_built_on_worker(api: APIClient, image: str) -> None:
    if not has_image(api, image):
        raise DrewError(f"Its `image`, {image}, is not on this machine. Build it FROM {NAME}.")
    ours, theirs = (api.inspect_image(tag)["RootFS"]["Layers"] for tag in (image_tag(), image))  # type: ignore[no-untyped-call]
    if theirs[: len(ours)] != ours:
        raise DrewError(f"Its `image`, {image}, is stale: it is not built on today's worker image. Build it again.")
