from tests.rig.agent import push_new
from tests.standins.model import bash


async def test_a_writers_command_on_an_issue_gives_a_watched_pr_and_an_outsiders_gives_nothing(world, gh):
    world.use_github_app()
    issue = world.github.open_issue("The rate is wrong", "It should be 20%.", author="mallory")
    await world.start(slack=None, github={"commands": True})

    outsiders = issue.comment("/drew fix this", author="mallory")
    await world.tick()

    assert issue.comments == [outsiders] and not outsiders.reactions
    assert not world.model.requests and not world.state.chats

    create = "gh pr create --head drew/rate --title 'Correct the rate' --body 'It was wrong.'"
    world.model.script(bash(push_new("drew/rate")), bash(create), "I opened a pull request.")
    writers = issue.comment("/drew fix this", author="alice")
    await world.tick()

    [pr], [chat] = world.github.prs(), world.state.chats.values()
    assert f"Fixes #{issue.number}" in pr.body
    assert [watch.pr for watch in chat.watches] == [pr.number]
    assert "It should be 20%." in world.model.requests[0].prompt
    assert writers.reactions == ["eyes"]
    [answer] = issue.comments[2:]
    assert answer.body.startswith("I opened a pull request.")
