"""Why a pull request was not taken on, and what happens to watches."""

from collections.abc import Sequence

from drew.chat import Chat
from drew.mrkdwn import escape
from drew.pr_links import PrLink
from drew.watch import Watch
from drew.wording.people import mention

_NOT_OPEN = {
    "closed": "{} is closed, so I can read it but not work on it. Reopen it, and mention me again.",
    "unknown": "I can't find {}. Check the number, and that DREW has access to the repository.",
    "unconfigured": "{} is in a repository that I am not set up for, so I can't see it.",
    "unreachable": "GitHub did not answer about {}, so I can't work on it yet. Ask me again in a while.",
    "no_access": "I can't look {} up: DREW has no working GitHub credentials. `drew doctor` says more.",
}


def pr_link(watch: Watch) -> str:
    return f"<{escape(watch.url)}|#{watch.pr}>"


def not_open(link: PrLink, state: str) -> str:
    return _NOT_OPEN[state].format(link)


def other_repo(link: PrLink, repo: str) -> str:
    return f"{link} is in another repository than this chat's ({repo}). Start a new thread for it."


def fork(link: PrLink) -> str:
    return f"{link} comes from a fork, so I can read its diff but not push to it. My checkout is the default branch."


def comma(link: PrLink) -> str:
    return f"The branch of {link} has a comma in its name, so I can't push to it. Rename the branch."


def handled_in(link: PrLink, other: Chat) -> str:
    place = f"<{other.link}|this thread>" if other.link else f"the local chat {other.id}"
    return f"{link} is handled in {place}."


def not_a_writer(user: str) -> str:
    return f"{mention(user)} you are not among DREW's `writers`, so I'll look at this without changing anything."


def stopped_watching(watches: Sequence[Watch], number: int) -> str:
    if not watches:
        return f"I am not watching #{number}." if number else "I am not watching any pull request here."
    return f"Stopped watching {', '.join(map(pr_link, watches))}. I won't push there unless you ask me to again."


def now_watching(watch: Watch) -> str:
    return f"Watching {pr_link(watch)}."


def merged_source(link: PrLink) -> str:
    return f"{link} is merged, so there is nothing to watch. A fix for it goes in a new pull request."
