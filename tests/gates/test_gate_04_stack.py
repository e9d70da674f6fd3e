from tests.rig.repository import git
from tests.standins.model import bash


async def test_when_the_first_pr_merges_one_turn_advances_the_second(world, gh):
    first = world.open_pr("alice/a", {"cart.py": "one\n"})
    second = world.open_pr("alice/b", {"cart.py": "one\ntwo\n"}, base="alice/a")
    thread = await world.watch(first, second)
    await world.advance(120)
    assert thread.phases == ["ready", "stacked"]

    squash = first.merge("squash")
    merges = f"git merge -q --no-edit {squash}^ && git merge -q --no-edit -s ours {squash}"
    advance = f"gh pr edit {second.number} --base main && git switch -q alice/b && {merges} && git push origin alice/b"
    world.model.script(bash(advance), "Moved it onto main.", when=f"#{first.number} (branch alice/a) has merged")
    await world.advance(30)
    await thread.expect("is merged")
    await thread.expect("Moved it onto main.")
    assert (await thread.expect_card(f"#{second.number}> has a new commit")).endswith(f"prs={second.number}")

    await world.advance(120)
    await thread.expect(f"#{second.number}> is ready to merge")
    assert second.base == "main" and len(world.turns) == 2
    assert git(world.repo.path, "diff", "--numstat", "main...alice/b") == "1\t0\tcart.py"
