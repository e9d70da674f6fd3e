"""Prepares the checkout of one further repository, in which it is started, and prints the result as JSON."""

import json
import os
import signal
import sys
from pathlib import Path

# Python runs isolated here, so the staged copy of this package is not on its path.
sys.path.insert(0, str(Path(__file__).parents[2]))

from worker.image.checkout.copying import copy_checkout
from worker.image.checkout.git import Git
from worker.image.checkout.prepare import prepare_checkout
from worker.image.checkout.remarks import printable
from worker.image.checkout.remote import TRACKING
from worker.image.environment.activation import activation_file, is_automatic
from worker.image.environment.receiving import prepare_environment
from worker.image.saving.names import bundles_of, suffix_of
from worker.image.supervisor import CannotGoOn, Supervisor, excerpt

_INSTRUCTIONS = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")


def wait_for_leave(supervisor: Supervisor) -> None:
    """The entrypoint sends a line when this repository's `setup` may run, and none if the turn is over."""
    if not sys.stdin.readline():
        raise CannotGoOn("stopped")
    # The wait for other repositories' set-ups is not this one's time.
    supervisor.start_clock("DREW_TIMEOUT_S")


def about_instructions(supervisor: Supervisor) -> str:
    """Those of the default branch, since the ones that are checked out may be a pull request's."""
    found = Git(supervisor).try_run("ls-tree", "--name-only", f"{TRACKING}HEAD", "--", *_INSTRUCTIONS)
    if not found:
        return ""
    files = " ".join(f"origin/HEAD:{name}" for name in found.split("\n"))
    return f"[DREW] Its instructions are not loaded. Before you work in it, read them: `git show {files}` there.\n"


def about_bundles(name: str) -> str:
    bundles = bundles_of(Path(os.environ["DREW_SAVED_DIR"]), suffix_of(name))
    names = ", ".join(f"$DREW_SAVED_DIR/{bundle.name}" for bundle in bundles)
    if not names:
        return ""
    return (
        f"[DREW] This is a new clone of {name}. Unpushed work from its earlier checkouts, the newest last: {names}. "
        "`git fetch` such a file there with 'refs/*:refs/old/*'. Branches are then in refs/old/heads/, and "
        "uncommitted changes in refs/old/saved/uncommitted.\n"
    )


def prepare(supervisor: Supervisor, name: str, record: "dict[str, object]") -> str:
    copy_error = copy_checkout(supervisor)
    lines = prepare_checkout(supervisor, record, lambda: wait_for_leave(supervisor))
    header = f"[DREW] {name} is in {Path.cwd()}. {lines.removeprefix('[DREW] ')}" + about_instructions(supervisor)
    if is_automatic():
        wait_for_leave(supervisor)
        header += prepare_environment(supervisor, record)
        if activation_file().exists():
            header += f"[DREW] To use the environment of {name}, begin a command with `. {activation_file()};`.\n"
    if copy_error:
        header += f"[DREW] Some files of {name} could not be copied: {excerpt(copy_error, 300)}\n"
    return header + (about_bundles(name) if record.get("cloned") or os.environ["DREW_SESSION_RESUME"] != "1" else "")


def cause_of(error: Exception) -> str:
    if not isinstance(error, CannotGoOn):
        return str(error)
    return error.detail or ("it was stopped." if error.ending == "stopped" else "it ran out of time.")


def main() -> None:
    name = os.environ["DREW_REPO"]
    supervisor = Supervisor(stop_signals=(signal.SIGTERM, signal.SIGINT))
    record: dict[str, object] = {}
    try:
        result = {"header": prepare(supervisor, name, record)}
    except (CannotGoOn, OSError) as error:
        result = {"cause": printable(excerpt(cause_of(error), 300))}
    json.dump({**result, "setup_error": record.get("setup_error", "")}, sys.stdout)


if __name__ == "__main__":
    main()
