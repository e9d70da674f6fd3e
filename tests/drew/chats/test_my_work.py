"""Whose a chat is, who may see it, and how much is shown."""

from msgspec.structs import replace

from drew.chats.my_work import Viewer, work_for_reply, work_in_private
from drew.config.schema import Repo
from drew.model.front_ends.origin import GitHubPlace, GitHubThread, SlackThread, Terminal, ThreadId
from drew.model.front_ends.slack import LoosePost
from drew.model.posts.post import Post
from drew.model.prs.watch import Reviewer
from drew.model.restriction import Restriction
from drew.slack.access import SharingSeen
from drew.slack.outgoing.home import MOST_IN_VIEW, home_view
from drew.slack.outgoing.posts import parts_of
from tests.drew.factories import CONFIG, NOW, after, chat, state, watching
from tests.standins.slack.blocks import check_view

SETTINGS = replace(CONFIG, people={"U1": "Ada"})
ADA = Viewer(("U1",), frozenset({"C1"}))
ON_GITHUB = GitHubThread(place=GitHubPlace("acme/shop", 7), is_pr=False, link="https://github.example/7")


def ids(work):
    return [item.chat_id for item in work.items]


def in_channel(channel):
    return SlackThread(ThreadId(channel, "1.1"), f"https://example.slack.com/archives/{channel}/p1800000000000100")


def test_what_waits_on_them_comes_first_and_what_is_not_theirs_not_at_all():
    for_review = watching(phase="review", reviewers=(Reviewer("ada", NOW),))
    ledger = state(
        chat("idle", updated_at=NOW + 9),
        chat("asked", needs_person=True),
        chat("sponsored", requester="U2", sponsors=("U1",), needs_person=True),
        chat("github", requester="github:ada", origin=ON_GITHUB),
        chat("own DM", origin=in_channel("D1")),
        replace(for_review, id="review", requester="U2"),
        replace(watching(phase="ready"), id="ready"),
        replace(for_review, id="another's DM", requester="U2", origin=in_channel("D2")),
        replace(for_review, id="elsewhere", requester="U2", origin=in_channel("C2")),
        replace(watching(phase="review", reviewers=(Reviewer("ada", NOW, is_team=True),)), id="team", requester="U2"),
        chat("only spoke", requester="U2", people=("U1",)),
        chat("closed", state="done"),
        chat("suspended", restriction=Restriction(reason="repo_removed")),
    )
    shown = ids(work_in_private(ledger, ADA, SETTINGS, 20))
    assert shown == ["asked", "review", "ready", "idle", "sponsored", "github", "own DM"]


def test_a_reviewer_is_not_shown_what_the_operator_typed():
    watched = watching(phase="review", reviewers=(Reviewer("ada", NOW),))
    ledger = state(replace(watched, requester="operator", origin=Terminal()))
    assert [item.title for item in work_in_private(ledger, ADA, SETTINGS, 20).items] == ["acme/shop"]


def test_a_channel_sees_a_github_chat_only_if_it_reaches_the_repository():
    ledger = state(chat(requester="github:ada", origin=ON_GITHUB))
    elsewhere = replace(SETTINGS, repos=(Repo(name="acme/shop", channels=("C2",)),))
    assert ids(work_for_reply(ledger, ADA, "C1", SETTINGS)) == ["A"]
    assert ids(work_for_reply(ledger, ADA, "C1", elsewhere)) == []


def test_a_reply_that_still_waits_is_emptied_when_its_channel_becomes_shared():
    ledger = state(chat())
    reply = Post(id="p", content=work_for_reply(ledger, ADA, "C1", SETTINGS))
    ledger = replace(ledger, loose_posts=(LoosePost(ThreadId("C1", "9.9"), reply),))
    assert ids(after(ledger, SharingSeen("C1", is_shared=False)).loose_posts[0].post.content) == ["A"]
    assert ids(after(ledger, SharingSeen("C1", is_shared=True)).loose_posts[0].post.content) == []


def test_hundreds_of_chats_fit_and_their_titles_stay_text():
    title = "<!channel>\n" + "word " * 99
    ledger = state(*(replace(watching(), id=str(n), title=title, origin=in_channel("C1")) for n in range(500)))
    view = home_view(work_in_private(ledger, ADA, SETTINGS, MOST_IN_VIEW))
    check_view(view)
    [part] = parts_of(Post(id="p", content=work_for_reply(ledger, ADA, "C1", SETTINGS)), "")
    assert "And 440 more." in str(view) and "And 490 more." in part.mrkdwn and len(part.mrkdwn) < 4000
    assert "<!channel" not in str(view) + part.mrkdwn
