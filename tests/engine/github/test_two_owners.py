"""Repositories of two owners, each with its own installation of the App."""

import json

import pytest

from drew.config.loading import load_config
from drew.errors import DrewError
from drew.model.front_ends.origin import GitHubPlace
from engine.github.requests import WebRequests
from tests.conftest import in_memory, on_process_runner, with_light_cli
from tests.engine.github_in.answers import said_by_drew
from tests.rig.credentials import credentials_of

pytestmark = [in_memory, pytest.mark.slow]

SHOP = "acme/shop"


@pytest.fixture
def twins(world):
    """A pull request of each owner, with the same short name, number and branch."""
    world.use_github_app()
    theirs = world.add_repo("globex/shop")
    theirs.commit("alice/tax", {"tax.py": "RATE = 1\n"}, start="main")
    return world.open_pr("alice/tax"), world.github.open_pr("alice/tax", repo=theirs)


async def test_one_chat_watches_both_and_answers_each_where_it_was_asked(world, twins):
    await world.start(github={"commands": True})
    thread = await world.watch(*twins)
    assert [watch.label for watch in thread.chat.watches] == ["#101", "globex/shop#101"]
    for pr in twins:
        world.model.script(f"For {pr.repo.owner}.")
        pr.comment("/drew why?")
        await world.advance(10)
    assert [said_by_drew(pr) for pr in twins] == [["For acme."], ["For globex."]]

    twins[1].merge()
    await world.advance(60)
    assert [watch.label for watch in thread.chat.watches] == ["#101"]


async def test_a_repository_of_another_owner_than_the_apps_is_told_to_make_the_app_public(world, twins):
    world.github.installed.clear()
    with credentials_of(world) as github:
        for repo, needs_public_app in ((SHOP, False), ("globex/shop", True)):
            with pytest.raises(DrewError, match=f"not installed on {repo}") as refusal:
                await github.token(repo, "read")
            assert ("public" in str(refusal.value)) == needs_public_app


@pytest.mark.parametrize("is_private", [True, False])
async def test_the_old_owners_tokens_are_given_up_after_a_transfer(world, is_private):
    world.use_github_app()
    world.github.repo_state().private = is_private
    issue = world.github.open_issue("Slow")
    world.model.script("One.", "Two.")
    await world.start(slack=None, github={"commands": True})
    issue.comment("/drew why?")
    await world.advance(600, every_s=200)
    world.github.rename_repo("globex/store")
    issue.comment("/drew and now?")
    world.expect_warnings("github commands is down")
    await world.advance(120, every_s=40)

    assert said_by_drew(issue) == ["One.", "Two."]


async def test_an_issue_is_not_taken_for_deleted_while_its_whole_repository_is_hidden(world):
    world.use_github_app()
    place = GitHubPlace(SHOP, world.github.open_issue("Slow").number)
    with credentials_of(world) as github:
        requests = WebRequests(load_config(world.config_file), github, str, world.clock)
        assert await requests.subject(place)
        assert await requests.subject(GitHubPlace(SHOP, 999)) is None
        world.github.rename_repo("globex/store")
        with pytest.raises(DrewError):
            await requests.subject(place)


@on_process_runner
@with_light_cli
async def test_one_turn_reads_and_comments_on_both(world, twins, gh):
    ids = json.dumps([pr.node_id for pr in twins])
    _, outputs = await world.run(
        f"gh api graphql -f query='{{ nodes(ids: {ids}) {{ ... on PullRequest {{ url }} }} }}'",
        *(f"gh pr comment {pr.url} --body 'For {pr.repo.owner}.'" for pr in twins),
        text=" ".join(f"<{pr.url}>" for pr in twins),
    )
    assert all(pr.url in outputs[0] for pr in twins)
    assert [pr.comments[-1].body for pr in twins] == ["For acme.", "For globex."]
