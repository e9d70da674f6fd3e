"""Remembers the repositories whose turns cannot start. It is in the ledger, since a restart alone mends none."""

from msgspec.structs import replace

from drew.claude.summary import Summary
from drew.config.schema import Config
from drew.model.activity import Running
from drew.model.chat import Chat
from drew.model.health import StartFailure
from drew.model.state import State
from drew.model.turns.turn import Outcome
from drew.permissions.granting import repos_of_turn
from drew.text import one_line


def with_start_noted(state: State, chat: Chat, run: Running, outcome: Outcome, summary: Summary, now: float) -> State:
    """For a turn that has ended."""
    repo, failures = _repo_of(chat, run), state.start_failures
    if run.usage or summary.session_opened:
        if repo in failures and _is_newer(run, failures[repo]):
            return replace(state, start_failures={key: one for key, one in failures.items() if key != repo})
    elif outcome.ending in ("not_started", "clone_failed") and not run.is_stopping:
        return replace(state, start_failures=failures | {repo: StartFailure(now, one_line(outcome.detail, 700))})
    return state


def failing_repos(state: State, config: Config) -> dict[str, StartFailure]:
    """By the name in the config. A turn that has reached the model counts as started before it ends."""
    failures = dict(state.start_failures)
    for chat in state.chats.values():
        if (run := chat.run) and run.usage:
            repo = _repo_of(chat, run)
            if repo in failures and _is_newer(run, failures[repo]):
                del failures[repo]
    return {repo.name: failures[repo.name.lower()] for repo in config.repos if repo.name.lower() in failures}


def _repo_of(chat: Chat, run: Running) -> str:
    """The one whose image the turn runs in."""
    return repos_of_turn(chat, run)[0].key


def _is_newer(run: Running, failure: StartFailure) -> bool:
    return run.claimed_at >= failure.at
