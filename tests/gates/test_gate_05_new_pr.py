from tests.conftest import on_both_runners, with_light_cli
from tests.rig.agent import push_new


@on_both_runners
@with_light_cli
async def test_the_fix_for_a_merged_pr_is_a_watch_before_the_answer_is_posted(world, gh):
    source = world.open_pr()
    source.merge()
    branch = f"drew/review/{source.number}-rate"

    thread, _ = await world.run(
        push_new(branch),
        f"gh pr create --head {branch} --title Fix --body 'The rate was wrong.'",
        text=f"<{source.url}>",
    )

    prompt = world.model.requests[0].prompt
    assert "branch main" in prompt and "Capability: write" in prompt and "Watching" not in prompt
    _, fix = world.github.prs()
    [watch] = thread.chat.watches
    assert (watch.pr, watch.branch, watch.mode, watch.source_pr) == (fix.number, branch, "post_merge", source.number)
    assert thread.posts[0] == f"Done.\ndrew: chat={thread.chat.id} prs={fix.number}"
