"""A repository that is renamed or transferred, and a name that passes to another repository."""

import shutil

import pytest
from msgspec.structs import replace

from drew.config.loading import load_config
from drew.control.protocol import AddWatch
from drew.errors import DrewError
from engine.store.archive import Archive
from tests.conftest import in_memory, on_process_runner, with_light_cli, with_token_and_app
from tests.rig.agent import Push, commit, push_new
from tests.rig.credentials import credentials_of
from tests.rig.repository import Repository
from tests.rig.waiting import until
from tests.standins.server import free_address
from worker.github.repo_names import configured_name

pytestmark = [in_memory, with_light_cli]

SHOP = "acme/shop"


def take_name(world, name=SHOP):
    return world.github.add_repo(Repository(world.folder / "other", name))


@with_token_and_app
@pytest.mark.parametrize("was_known", [True, False])
async def test_reads_and_writes_follow_a_transfer(world, signed_in, was_known):
    """palantir/policy-bot#408. The new owner has a repository of its own with the old short name."""
    pr = world.open_pr()
    with credentials_of(world) as github:
        if was_known:
            assert await github.current_name(SHOP) == SHOP
        take_name(world, "globex/shop")
        world.github.rename_repo("globex/Store")
        world.skip(3600)
        assert await github.current_name(SHOP) == "globex/Store"
        await github.rest(SHOP, "POST", f"/repos/{SHOP}/issues/{pr.number}/comments", {"body": "Done."}, "write")
    assert len(pr.comments) == 1
    alive = [minted for minted in world.github.minted if minted["token"] in world.github.callers]
    assert all(len(minted["repositories"]) == 1 for minted in alive)


@with_token_and_app
async def test_a_name_that_another_repository_took_gets_no_token_until_the_operator_chooses(world, signed_in):
    with credentials_of(world) as github:
        await github.token(SHOP, "read")
        world.github.rename_repo("acme/store")
        other = take_name(world)
        with pytest.raises(DrewError, match=r"belongs to another repository.*is now acme/store"):
            await github.token(SHOP, "write")
    with credentials_of(world) as restarted:
        repo = load_config(world.config_file).repos[0]
        for request in (
            restarted.graphql(SHOP, "{ viewer { login } }"),
            restarted.git_access(repo, "read"),
            restarted.git_access(replace(repo, git_url="git@127.0.0.1:acme/shop.git"), "write"),
        ):
            with pytest.raises(DrewError, match="belongs to another repository") as refusal:
                await request
        file = world.paths.root / "mirrors/acme/shop.id"
        assert f"delete {file}" in str(refusal.value)
        file.unlink()
        assert (await restarted.rest(SHOP, "GET", f"/repos/{SHOP}")).body["id"] == other.database_id


@with_token_and_app
async def test_a_repository_that_was_deleted_and_made_again_is_not_the_same(world, signed_in):
    with credentials_of(world) as github:
        await github.token(SHOP, "read")
    take_name(world)
    with credentials_of(world) as restarted, pytest.raises(DrewError, match="was deleted"):
        await restarted.token(SHOP, "read")


@with_token_and_app
async def test_a_name_is_the_configured_repository_only_while_it_leads_there(world, signed_in):
    world.github.rename_repo("acme/store")
    world.github.rename_repo("acme/mall")
    world.configure_repo(name="acme/store")
    config = load_config(world.config_file)
    with credentials_of(world) as github:
        names = [await configured_name(github, config, name) for name in (SHOP, "acme/mall", "acme/none")]
        assert names == ["acme/store", "acme/store", "acme/none"]
        take_name(world)
        assert await configured_name(github, config, SHOP) == SHOP


@on_process_runner
async def test_a_chat_works_through_a_rename_and_the_change_of_config(world):
    """With a token. The next two tests have an App."""
    world.configure_repo(git_url=None)
    listen = free_address()
    world.secrets["GITHUB_WEBHOOK_SECRET"] = secret = world.github.webhook_secret
    pr, other = world.open_pr(), world.open_pr("bob/shipping")
    await world.start(github={"webhook_listen": listen})
    world.github.rename_repo("acme/store")
    assert "/acme/store/" in pr.url

    thread, _ = await world.run(f"{commit()} && git push -q origin {pr.head}", text=f"<{pr.url}>")
    await world.call(AddWatch(chat=thread.chat.id, pr=other.url))
    assert len(thread.chat.watches) == 2
    assert world.repo.read(pr.head, "fix.py") == "fixed"
    other.close()
    await world.github.webhook(f"http://{listen}/", secret, "pull_request", other.payload("pull_request"))
    await until(lambda: len(thread.chat.watches) == 1, "the webhook to end the watch")

    await world.stop()
    world.configure_repo(name="acme/store")
    take_name(world)
    await world.start()
    thread.skip()
    await world.run(f"{commit('b.py')} && git push -q origin {pr.head}", thread=thread)
    assert thread.chat.repo == "acme/store" and world.repo.read(pr.head, "b.py") == "fixed"


async def test_archived_chats_from_before_ids_were_kept_move_once_github_answers(world):
    world.expect_warnings("will try again", "starting without a check", "tick: ")
    world.use_github_app()
    world.model.script(Push("drew/x"))
    thread, _ = await world.run(text="fix the cart")
    chat = thread.chat
    await world.advance(30 * 86400, every_s=10 * 86400)
    await world.stop()
    assert world.state.chats == {}
    shutil.rmtree(world.paths.root / "mirrors")
    world.github.rename_repo("acme/store")
    world.configure_repo(name="acme/store")

    world.github.down = True
    await world.start()
    world.github.down = False
    await world.advance(120)
    archive = Archive(world.paths)
    assert archive.chat(chat.id).repo == "acme/store" and archive.branches == {"acme/store": {"drew/x": chat.id}}


@on_process_runner
async def test_everyday_gh_works_after_a_transfer(world, gh):
    world.use_github_app()
    pr = world.open_pr()
    check = pr.check("test", "FAILURE", log="1 failed")
    world.github.rename_repo("globex/store")
    thread, outputs = await world.run(
        "gh pr view",
        f"gh pr view {pr.url}",
        "gh pr comment --body Looking.",
        f"gh run view {check.run_id} --log-failed",
        f"gh run rerun {check.run_id}",
        f"{push_new('drew/x')} && gh pr create --title Fix --body Fixes.",
        text=f"<{pr.url}>",
    )
    assert [output for output in outputs if output.startswith("Exit code")] == []
    assert len(pr.comments) == 1 and len(thread.chat.watches) == 2


@on_process_runner
async def test_a_turn_is_not_run_on_the_repository_that_took_the_name(world):
    world.configure_repo(git_url=None)
    await world.start()
    world.github.rename_repo("acme/store")
    take_name(world)
    thread = await world.mention("what does total do?")
    await thread.expect("is now acme/store")
    assert world.model.requests == []
