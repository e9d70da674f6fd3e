"""A "don't push" that DREW fails to take."""

import pytest
from msgspec.structs import replace

from drew.github_in.events import RequestFailed
from drew.model.activity import Running
from drew.model.front_ends.github import GitHubRequest
from drew.model.front_ends.origin import GitHubPlace, GitHubThread
from drew.model.front_ends.slack import SlackMessage
from drew.slack.events import RoutingFailed
from drew.slack.wire import position_of
from tests.drew.factories import CONFIG, NOW, after, chat, message, said, state

BAN = "wait, don't push"
FIX = message("fix it", may_write=True, position=position_of("2.0"))
WAITING = message("and the tests", may_write=True, position=position_of("3.0"))
RUN = Running(number=1, messages=(FIX,), capability="write", session_id="s", resume=False, claimed_at=NOW)
WRITING = chat(activity=RUN, capability="write", inbox=(WAITING,))


def failed_in_slack(before, text=BAN, ts="4.0", **more):
    heard = SlackMessage(channel="C1", ts=ts, thread_ts=before.origin.id.thread_ts, user="U1", text=f"<@UDREW> {text}")
    return after(state(before, inbox=(heard,)), RoutingFailed(heard, "It broke.", **more)).chats["A"]


def failed_on_github(before):
    place = GitHubPlace("acme/shop", 7)
    request = GitHubRequest(source="comment", source_id=1, place=place, login="bob", text=BAN, written_at=NOW, link="")
    there = replace(before, origin=GitHubThread(place=place, is_pr=True, link="", is_public=False))
    listening = replace(CONFIG, github=replace(CONFIG.github, commands=True))
    asked = state(there).with_github(inbox=(request,))
    return after(asked, RequestFailed(request, "It broke."), config=listening).chats["A"]


@pytest.mark.parametrize("failed", [failed_in_slack, failed_on_github])
def test_it_takes_pushes_from_the_running_turn_and_the_waiting_messages(failed):
    told = failed(WRITING)
    assert told.run.capability == "comment" and told.inbox[0].wants_no_push and "It broke." in said(told)[-1]


@pytest.mark.parametrize("failed", [failed_in_slack, failed_on_github])
def test_it_holds_for_a_turn_that_has_not_begun(failed):
    assert failed(chat(capability="write", inbox=(WAITING,))).inbox[0].wants_no_push


@pytest.mark.parametrize("unlike", [{"text": "wait, use tabs"}, {"may_be_writers": False}, {"ts": "1.9"}])
def test_another_correction_a_non_writers_ban_or_one_from_before_the_work_takes_nothing(unlike):
    told = failed_in_slack(WRITING, **unlike)
    assert (told.run, told.inbox) == (RUN, (WAITING,))
