"""Where the `drew` command begins. Imports are most of a command's time, so each branch imports only what it needs."""

import contextlib
import gc
import os
import sys
from collections.abc import Iterator

from drew.errors import DrewError, Unavailable
from engine.runtime.terminal import tell

_STATUS_FLAGS = {"--json", "--all", "--check"}


@contextlib.contextmanager
def _importing() -> Iterator[None]:
    """What is imported lives as long as the process, so the collector need not look at it, least of all at exit."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()


def _run_status(flags: list[str]) -> None:
    """Scripts and the image's health check poll it, and Typer and its Pydantic would double its time."""
    with _importing():
        from drew.config.loading import load_config
        from engine.cli.status import show_status

    show_status(load_config(None), as_json="--json" in flags, show_all="--all" in flags, check="--check" in flags)


def _run_any_command() -> None:
    with _importing():
        from engine.cli.app import app

    app(prog_name="drew")


def main() -> None:
    try:
        match sys.argv[1:]:
            case ["status", *flags] if _STATUS_FLAGS.issuperset(flags):
                _run_status(flags)
            case _:
                _run_any_command()
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would flush once more at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (DrewError, Unavailable, OSError) as problem:
        tell(f"drew: {problem}")
        sys.exit(1)


if __name__ == "__main__":
    main()
