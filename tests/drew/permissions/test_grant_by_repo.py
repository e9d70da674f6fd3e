import pytest
from msgspec.structs import replace

from drew.chats.repos import with_repos_added, with_repos_writable
from drew.chats.steering import _may_enter, with_correction
from drew.config.schema import Repo
from drew.model.activity import Launched
from drew.model.chat import with_run
from drew.model.front_ends.github import WriteAccess
from drew.model.front_ends.origin import GitHubPlace
from drew.model.prs.issue import ChatIssue
from drew.model.prs.pr_key import PrKey
from drew.model.turns.turn import TurnId
from drew.permissions.granting import grant_for
from drew.permissions.in_force import restriction_of
from drew.permissions.public import is_sealed
from drew.permissions.recording import with_record
from drew.permissions.records import Pushing, SubmoduleRead
from drew.turns.claiming import claim, claim_or_wait
from drew.turns.prompt.header import GitHubView, header
from tests.drew import factories
from tests.drew.factories import NOW

CONFIG = replace(factories.CONFIG, repos=(*factories.CONFIG.repos, Repo(name="acme/Billing"), Repo(name="acme/docs")))


def running(**about_message):
    chat, _ = with_repos_added(factories.watching(), ["acme/billing", "acme/docs"], CONFIG)
    message = factories.message(may_write=True, **about_message)
    chat = claim(with_repos_writable(chat, ["acme/Billing"]), (message,), "write", NOW)
    return factories.state(with_run(chat, stage=Launched("token")))


def access(state):
    grant = grant_for(state, "token", {}, CONFIG, NOW)
    return {one.repo: (one.capability, one.write_set.allowed) for one in (grant, *grant.further)}


def test_each_repository_has_its_own_write_set():
    assert access(running()) == {
        "acme/shop": ("write", ("b", "drew/")),
        "acme/Billing": ("write", ("drew/",)),
        "acme/docs": ("read", ()),
    }


def test_a_comment_on_github_writes_only_where_it_was_made():
    state = running(reply_to=GitHubPlace("acme/billing", 3))
    assert access(state) == {"acme/Billing": ("write", ("drew/",))}


def test_a_record_that_names_no_repository_is_of_the_first():
    state = running()
    for record in (Pushing("drew/old", "1", ""), Pushing("drew/new", "2", "", "acme/Billing")):
        state = with_record(state, TurnId("A", 1), record, CONFIG, NOW)
    assert [list(work.pushes) for work in state.chats["A"].repos.values()] == [["drew/old"], ["drew/new"], []]


def test_a_comment_on_github_gets_no_checkout_or_session_that_has_read_a_private_submodule():
    def is_asker_sealed(chat):
        chat = claim(chat, (factories.message(may_write=True, reply_to=GitHubPlace("acme/shop", 3)),), "write", NOW)
        return is_sealed(chat, chat.run)

    chat = factories.watching()
    state = with_record(factories.state(chat), TurnId(chat.id, 1), SubmoduleRead(), CONFIG, NOW)
    assert not is_asker_sealed(chat) and is_asker_sealed(state.chats[chat.id])


def test_nor_does_it_enter_a_running_turn_of_such_a_chat():
    chat = claim(factories.watching(), (factories.message(may_write=True),), "write", NOW)
    comment = factories.message(may_write=True, reply_to=GitHubPlace("acme/shop", 3))
    assert _may_enter(chat, chat.run, comment)
    assert not _may_enter(replace(chat, has_read_submodule=True), chat.run, comment)


ON_GITHUB = replace(CONFIG, github=replace(CONFIG.github, commands=True))
FROM_DANA = factories.message("fix it", "github:dana", may_write=True, reply_to=GitHubPlace("acme/billing", 3))


def asked_by_dana(no_access_to):
    chat, _ = with_repos_added(factories.watching(), ["acme/billing"], CONFIG)
    chat = replace(with_repos_writable(chat, ["acme/Billing"]), inbox=(FROM_DANA,), state="active")
    state = factories.state(chat).with_github(lost_access=(WriteAccess(no_access_to, "dana"),))
    return claim_or_wait(state, ON_GITHUB, NOW, (), None, 2**40)


@pytest.mark.parametrize(("no_access_to", "capability"), [("acme/shop", "write"), ("acme/billing", "read")])
def test_a_comment_on_github_needs_access_only_where_it_was_made(no_access_to, capability):
    state = asked_by_dana(no_access_to)
    chat = state.chats["A"]
    assert chat.run.capability == capability and is_sealed(chat, chat.run)
    assert bool(chat.outbox.posts) == (capability == "read")
    corrected = with_correction(state, chat, replace(FROM_DANA, id="2", text="wait, wrong file"), ON_GITHUB)
    assert bool(corrected.run.steering.steers) == (capability == "write")


def test_but_its_author_does_not_keep_the_whole_chat_writing():
    state = asked_by_dana("acme/shop")
    assert restriction_of(state, replace(state.chats["A"], sponsors=("github:dana",)), ON_GITHUB) == "no_writer"


def test_a_sealed_turn_has_neither_the_issues_nor_the_labels_of_another_repository():
    repos = (Repo(name="acme/shop", labels=("takeover",)), Repo(name="acme/Billing", labels=("tax",)))
    config = replace(ON_GITHUB, repos=repos)
    issues = tuple(ChatIssue(key=PrKey(repo, 9), role="fix") for repo in ("acme/shop", "acme/billing"))
    chat = with_run(replace(asked_by_dana("acme/docs").chats["A"], issues=issues), stage=Launched("token"))
    grant = grant_for(factories.state(chat), "token", {}, config, NOW)
    assert (grant.repo, grant.further, grant.issues) == ("acme/Billing", (), issues[1:])
    told = header(chat, chat.run, {"acme/billing": GitHubView()}, 1, config)
    assert "remove: tax." in told and "shop" not in told
