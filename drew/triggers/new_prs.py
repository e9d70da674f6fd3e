"""`pr_opened`: each new pull request gets one run, when it is first open, ready and not marked hands-off."""

from collections.abc import Sequence

from msgspec.structs import replace

from drew.config.schema import Config, Trigger
from drew.github.listed_pr import ListedPr
from drew.model.access import lowest
from drew.model.chat import Chat
from drew.model.posts.triggers import NewPrRun
from drew.model.prs.pr_key import PrKey
from drew.model.routines.trigger import NewPr, PrCursor
from drew.model.state import State
from drew.routines.runs import with_routine
from drew.routines.starting import with_run_on_closed_pr_ended
from drew.triggers import marks
from drew.wording.routines import triggers as wording

# GitHub's lists can trail, so each reading goes back this far behind the newest change that was read.
OVERLAP_S = 300
_REMEMBER_S = 86400
_MOST_AWAITED = 5000
# The pause before a run that could not start is tried again. It doubles, so the attempts span 17 hours.
_FIRST_PAUSE_S = 60
_MOST_ATTEMPTS = 11


def with_prs_begun(state: State, trigger: Trigger, open_prs: Sequence[ListedPr], began_at: float) -> State:
    """`open_prs` are older than the trigger. Only a draft among them gets a run, once it is ready."""
    if marks.cursor_of(state, trigger):
        return state
    cursor = PrCursor(
        read_up_to=began_at,
        new_from=began_at,
        known={pr.number: pr.created_at for pr in open_prs if pr.created_at >= began_at},
        awaited=tuple(sorted(pr.number for pr in open_prs if pr.is_draft)),
    )
    return marks.with_cursor(state, trigger, cursor)


def with_prs_listed(state: State, trigger: Trigger, changed: Sequence[ListedPr], now: float) -> State:
    cursor = marks.cursor_of(state, trigger)
    assert isinstance(cursor, PrCursor)
    known, awaited = dict(cursor.known), set(cursor.awaited)
    waiting = {pr.number: pr for pr in cursor.waiting}
    routine = state.routines.of(marks.id_of(trigger))
    unstarted = {pr.number: pr for pr in routine.unstarted if pr.attempts < _MOST_ATTEMPTS}
    for pr in sorted(changed, key=lambda pr: pr.number):
        if pr.created_at >= cursor.new_from and pr.number not in known:
            known[pr.number] = pr.created_at
            awaited.add(pr.number)
        is_fit = pr.state == "open" and not pr.is_draft and not pr.hands_off
        if is_fit and pr.number in awaited:
            awaited.remove(pr.number)
            waiting[pr.number] = _new_pr(trigger, pr, cursor)
        elif not is_fit and (pr.number in waiting or pr.number in unstarted):
            waiting.pop(pr.number, None)
            unstarted.pop(pr.number, None)
            awaited.add(pr.number)
        if pr.state == "merged":
            awaited.discard(pr.number)
        if pr.state != "open":
            state = _without_runs_on(state, trigger, pr.number)
    waiting |= {number: pr for number, pr in unstarted.items() if _is_due_again(pr, now)}
    if routine.unstarted:
        left = tuple(pr for number, pr in unstarted.items() if number not in waiting)
        state = with_routine(state, marks.id_of(trigger), unstarted=left)
    read_up_to = max([cursor.read_up_to, *(pr.updated_at for pr in changed)])
    new_from = max(cursor.new_from, read_up_to - _REMEMBER_S)
    cursor = PrCursor(
        read_up_to=read_up_to,
        new_from=new_from,
        known={number: at for number, at in known.items() if at >= new_from},
        awaited=tuple(sorted(awaited)[-_MOST_AWAITED:]),
        waiting=tuple(waiting.values()),
    )
    return _with_cursor(state, trigger, cursor, now)


def _is_due_again(pr: NewPr, now: float) -> bool:
    return abs(now - pr.tried_at) >= _FIRST_PAUSE_S * 2.0 ** (pr.attempts - 1)


def _new_pr(trigger: Trigger, pr: ListedPr, cursor: PrCursor) -> NewPr:
    # The channel is searched for the run's heading from this time on, and a draft can be months old.
    # A run in the terminal has its chat's id made from it, so there it must not depend on the ledger.
    due_at = max(pr.created_at, cursor.read_up_to) if trigger.channel else pr.created_at
    return NewPr(
        number=pr.number,
        title=pr.title,
        author=pr.author,
        branch=pr.branch,
        by_bot=pr.by_bot,
        is_fork=pr.is_fork,
        created_at=pr.created_at,
        due_at=due_at,
    )


def _without_runs_on(state: State, trigger: Trigger, number: int) -> State:
    for run in state.routines.runs_of(marks.id_of(trigger)):
        if run.prs == (PrKey(trigger.repo.lower(), number),):
            state = with_run_on_closed_pr_ended(state, run)
    return state


def next_pr(state: State, trigger: Trigger, now: float) -> NewPr | None:
    cursor = marks.cursor_of(state, trigger)
    assert isinstance(cursor, PrCursor)
    return cursor.waiting[0] if cursor.waiting and marks.may_fire(state, trigger, now) else None


def with_pr_screened(
    state: State, trigger: Trigger, pr: NewPr, drew_login: str, author_may_write: bool, config: Config, now: float
) -> State:
    if next_pr(state, trigger, now) != pr:
        return state
    cursor = marks.cursor_of(state, trigger)
    assert isinstance(cursor, PrCursor)
    key = PrKey(trigger.repo.lower(), pr.number)
    is_in_hand = any(_works_on(chat, key, trigger) for chat in state.chats.values())
    if not is_in_hand and not _is_drews(state, key, pr, drew_login):
        # A writer can open a pull request from anyone's fork, and a bot passes on what strangers wrote.
        is_isolated = pr.is_fork or pr.by_bot or not author_may_write
        url = f"{config.github.web_url}/{trigger.repo}/pull/{pr.number}"
        heading = NewPrRun(
            trigger=trigger.name, pr=str(key), url=url, title=pr.title, author=pr.author, is_isolated=is_isolated
        )
        run = replace(
            marks.run_for(trigger, f"pr:{key}", pr.due_at, heading, wording.pr_for_agent(pr, is_isolated)),
            prompt=wording.pr_prompt(trigger.prompt, url),
            prs=(key,),
            new_pr=replace(pr, attempts=pr.attempts + 1, tried_at=now),
            capability=lowest(trigger.capability, "comment" if is_isolated else "write"),
            is_isolated=is_isolated,
        )
        state = marks.with_fired(state, trigger, run, now)
    return _with_cursor(state, trigger, replace(cursor, waiting=cursor.waiting[1:]), now)


def _is_drews(state: State, key: PrKey, pr: NewPr, drew_login: str) -> bool:
    """Under a personal token, its owner's own pull requests have DREW's login. Only the branch tells them apart."""
    if pr.author.lower() != drew_login.lower() or pr.is_fork:
        return False
    works = (chat.repos.get(key.repo) for chat in state.chats.values())
    return pr.by_bot or pr.branch.startswith("drew/") or any(work and pr.branch in work.pushes for work in works)


def _works_on(chat: Chat, key: PrKey, trigger: Trigger) -> bool:
    """A chat that was only asked a question about it does not count, and neither does another trigger's review."""
    work = chat.repos.get(key.repo)
    if work is None or chat.routine == marks.id_of(trigger).key:
        return False
    is_watched = chat.watch(key) is not None or any(one.pr == key.number for one in work.ended)
    if chat.routine.startswith("trigger:") and key.number in work.started_on:
        return False
    return is_watched or any(one.pr == key.number for one in work.to_review)


def _with_cursor(state: State, trigger: Trigger, cursor: PrCursor, now: float) -> State:
    first_id, due_at = (f"pr:{cursor.waiting[0].number}", cursor.waiting[0].due_at) if cursor.waiting else ("", 0)
    return marks.with_backlog_told(marks.with_cursor(state, trigger, cursor), trigger, first_id, due_at, now)
