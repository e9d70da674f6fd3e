"""What only the operator is told, in a terminal or the console."""

from drew.model.access import Suspension
from drew.model.activity import WaitReason
from drew.model.prs.pr_key import PrKey
from drew.text import count, duration, usd
from drew.wording.access import restriction_words

PAUSED = "Paused. Running turns finish; no new one starts until `drew resume`."
RESUMED = "Resumed."


def turn_held(reason: WaitReason) -> str:
    return f"The turn did not run. {_wait_words(reason)[1]}"


def wait_label(reason: WaitReason | None) -> str:
    """For a table. With no reason, the chat waits for an outage to end."""
    return _wait_words(reason)[0] if reason else "outage"


def _wait_words(reason: WaitReason) -> tuple[str, str]:
    """A label and a sentence. It is a `match`, so that the type checker finds a reason that has none."""
    match reason:
        case "slot":
            return "no slot", "All turn slots are in use."
        case "pause":
            return "paused", "DREW is paused: `drew resume` ends that."
        case "cap":
            return (
                "capped",
                "That chat is at its spend cap: its requester can reply, or you can raise it in drew-console.",
            )
        case "daily_cap":
            return "day cap", "Today's spend cap is reached: raise it in drew-console, or wait for midnight."
        case "disk":
            return "no disk", "The disk is nearly full: free some space."
        case "runner_full":
            return "runner full", "That chat's runner has no free slot."
        case "runner_away":
            return "no runner", "No runner can take that chat: `drew status` shows each runner's state."


def overtaken(requests: int) -> str:
    return f" Dropped {count(requests, 'request')} that had not reached the chat yet." if requests else ""


def unknown_repo(name: str, known: list[str]) -> str:
    return f"The repository {name} is not under [[repos]] in the config, which has: {', '.join(known)}."


def other_repo(chat_repo: str, asked_for: str) -> str:
    return f"That chat is on {chat_repo}, not {asked_for}. Leave out --repo and name it in the message to add it."


def out_of_reach(key: PrKey, choices: list[str]) -> str:
    return f"{key} is not in a repository that this chat can reach: {', '.join(choices)}."


def suspended(reason: Suspension) -> str:
    return f"{restriction_words(reason)} Restore that in the config and restart the engine, or start a new chat."


def parked(cause: str) -> str:
    return f"That chat is parked, because Slack refuses its posts ({cause})."


def read_only_profile(profile: str) -> str:
    return f"That chat's profile, {profile}, or its channel's is read-only or comment-only, and so has no watches."


def daily_cap_is(cap_usd: float) -> str:
    return f"Today's spend cap is now {usd(cap_usd)}."


def not_watched_again(key: PrKey, state: str) -> str:
    return f"Not watched again: {key} is {state}."


def no_turn_started(age_s: float, cause: str) -> str:
    return f"A turn could not start {duration(max(age_s, 0))} ago, and none has started since: {cause}"


def config_differs(keys: list[str]) -> str:
    names = ", ".join(f"`{key}`" for key in keys)
    return f"The engine's config differs from the file in {names}. Restart the engine to apply the file."
