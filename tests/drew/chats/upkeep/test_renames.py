import msgspec
import pytest
from msgspec.structs import replace

from drew.chats.answers import with_answer
from drew.chats.upkeep.renames import with_repo_renamed
from drew.config.schema import Repo
from drew.events.chats import RepoRenamed, apply_chat_event
from drew.model.activity import BackingOff
from drew.model.chat import Exchange, with_run, with_session
from drew.model.front_ends.github import GitHubPost
from drew.model.front_ends.origin import GitHubPlace
from drew.model.posts.chats import RoutingNotes
from drew.model.posts.commands import Help
from drew.model.posts.post import Post
from drew.model.posts.prs import HeadIsDefault
from drew.model.prs.pr_key import PrKey
from drew.model.prs.watch import Cause
from drew.model.question import Ask, Question
from drew.model.restriction import Restriction
from drew.model.routines.routine import RoutineId, RoutineRun
from drew.model.turns.steering import Gains, Steer, Steering
from drew.turns.claiming import claim
from tests.drew.factories import CONFIG, NOW, PR, after, chat, message, state, watching

RENAME = RepoRenamed("acme/shop", "Acme/Store")
MOVED_PR = PrKey("acme/store", 1)
FROM_WATCHER = message("It is red.", cause=Cause("event", 1, repo="acme/shop"))


def renamed(before):
    config = replace(CONFIG, repos=(Repo(name="Acme/Store"), Repo(name="acme/shop-docs")))
    return after(state(before), RENAME, config=config).chats[before.id]


def test_a_chat_takes_the_configs_spelling_and_finds_its_watch_under_the_new_name_only():
    moved = renamed(watching())
    assert moved.repo == "Acme/Store"
    assert moved.watch(MOVED_PR).key == MOVED_PR and moved.watch(PR) is None


@pytest.mark.parametrize(
    "before",
    [
        replace(watching(), inbox=(FROM_WATCHER, message())),
        claim(watching(), (FROM_WATCHER, message()), "write", NOW),
        replace(watching(), activity=BackingOff(messages=(FROM_WATCHER, message()), since=NOW, retry_at=NOW)),
    ],
    ids=["in the inbox", "running", "backing off"],
)
def test_the_watchers_messages_follow_their_watch(before):
    moved = renamed(before)
    from_watcher, from_person = moved.run.messages if moved.run else moved.pending
    assert from_watcher.cause.key == MOVED_PR and from_person == message()


def test_a_chat_on_another_repository_is_left_alone():
    other = chat(repo="acme/shop-docs")
    assert renamed(other) == other


def test_an_open_question_is_answered_under_the_new_name():
    place, ask = GitHubPlace("acme/shop", 1), Ask("Which?", ("One", "Two"))
    question = Question(turn=1, ask=ask, people=("U1",), asked_at=NOW, place=place, to_review=(PR,))
    moved = renamed(chat(questions=(question,)))
    _, answer = with_answer(moved, message("2", reply_to=GitHubPlace("acme/store", 1)))
    assert (answer.choice, answer.to_review) == (2, (MOVED_PR,))


def test_nothing_in_a_chat_keeps_the_old_name():
    place = GitHubPlace("acme/shop", 1)
    question = Question(turn=1, people=("U1",), asked_at=NOW, place=place, to_review=(PR,))
    asked = message(reply_to=place, references=(PR,), question=question)
    post = Post(id="A-1", content=RoutingNotes((HeadIsDefault(PR),)), reply_to=(place,))
    withheld = Gains(prs=(PR,), issues=(PR,), repos=("acme/shop",), writable_repos=("acme/shop",))
    steering = Steering(steers=(Steer(message=asked),), withheld=withheld)
    before = with_run(claim(watching(), (asked,), "write", NOW), steering=steering)
    before = with_session(before, unheard=(asked,), exchanges=(Exchange((asked,), "Yes."),))
    before = replace(before, restriction=Restriction(reason="shared_channel", messages=(asked,), posts=(post,)))
    stored = msgspec.json.encode(with_repo_renamed(before, "acme/shop", "Acme/Store")).decode()
    assert "acme/shop" not in stored
    assert stored.lower() == msgspec.json.encode(before).decode().lower().replace("acme/shop", "acme/store")


def test_a_reference_follows_in_a_chat_that_does_not_hold_the_repository_and_peoples_words_stay():
    moved = renamed(chat(repo="acme/shop-docs", inbox=(message("acme/shop", references=(PR,)),)))
    assert moved.inbox == (message("acme/shop", references=(MOVED_PR,)),)


def test_a_copy_for_github_and_a_run_that_waits_follow_too():
    place = GitHubPlace("acme/shop", 1)
    copy = GitHubPost(place, Post(id="A-1", content=RoutingNotes((HeadIsDefault(PR),)), reply_to=(place,)))
    routine = RoutineId("schedule", "x")
    run = RoutineRun(id="1", routine=routine, due_at=NOW, channel="", heading=Help(), repo="Acme/Shop", prompt="")
    before = state().with_github(loose_posts=(copy,)).with_routines(runs=(replace(run, prs=(PR,)),))
    stored = msgspec.json.encode(apply_chat_event(before, RENAME, CONFIG, NOW)).decode()
    assert "acme/shop" not in stored.lower() and "Acme/Store" in stored
