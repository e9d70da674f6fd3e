"""What is said of `setup` and of prepared environments, to the agent and in the thread."""

from drew.model.access import Refusal
from drew.text import duration, one_line
from drew.wording.restart import setting

WAITING = "waiting for its turn"
STARTING = "getting the repository"
COPYING = "copying the prepared environment"
RUNNING_COMMAND = "running `setup`"

OUT_OF_TIME = "it ran out of time"
DISK_FULL = "the machine's disk has no room for it"
FOLDER_REPLACED = "an install script replaced a folder that DREW had made for it"
ASKED_TOO_OFTEN = "this turn has asked for too many set-ups"

FROM_DEFAULT_BRANCH = (
    "This checkout's dependency files differ from the default branch's, but nothing is installed from files that "
    "someone outside the team may have written. What is installed is the default branch's."
)
OUTSIDERS_CHECKOUT = "An outsider may have written this checkout, so it keeps the default branch's packages."
EDITS_LEFT_OUT = "Only a write turn has its own edits to dependency files installed, and this is not one."

OWN_COPY = (
    "This chat has its own copy, in $DREW_ENV and in untracked files of the checkout. Those and the home folder last "
    "between turns; /tmp and running processes do not."
)
HOW_TO_INSTALL = (
    "You cannot reach the package hosts: after you change a dependency file, run `drew-install`, which replaces the "
    "copy."
)
CANNOT_INSTALL = "You cannot reach the package hosts, and this turn cannot have other packages installed."
HOW_TO_RETRY = "`drew-install` tries again now."


def not_pushed(paths: list[str]) -> str:
    return f"A new dependency file counts once it is pushed, so push or delete {one_line(', '.join(paths), 300)} first."


def with_refusal(error: str, refusal: Refusal) -> str:
    """A refused host is most often the cause. A submodule is refused at every clone, whether or not it is needed."""
    if refusal.rule == "submodule":
        return f"{error.rstrip('.')}. A submodule was also refused: {refusal.reason}"
    return f"{refusal.reason} {error}"


def over_disk_limit(disk: str) -> str:
    return f"it took more than {disk} of the disk ({setting('disk')})"


def ended_early(reason: str) -> str:
    return reason or "its sandbox ended before it was done"


def not_tried_again_for(seconds: float) -> str:
    return f"Unless the dependency files or the config change, DREW waits {duration(seconds)} before it tries again."


def progress(repo: str, doing: str) -> str:
    return f"Setting up {repo}: {doing}"


def logins_left_out(variables: list[str]) -> str:
    return (
        f"The login in the profile's {', '.join(variables)} was left out, since install scripts could read it. "
        "A registry that needs one is not supported: name a mirror that needs none."
    )
