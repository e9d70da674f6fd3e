"""Every command that a shipped skill names, run as written through the gateway."""

import re

import pytest

from drew.model.prs.pr_key import PrKey
from drew.model.prs.watch import new_watch
from drew.prs.brief import merged_message
from tests.conftest import with_light_cli
from tests.rig.repository import git
from tests.rig.skills import blocks
from tests.standins.model import Use
from tests.worker.commands import run_commands


def filled(block, **values):
    # `gh pr checks` exits 1 when a check has failed, which is why one runs it.
    block = re.sub(r"gh pr checks N", r"{ \g<0> || true; } | grep fail", block)
    text = re.sub(r"\b(" + "|".join(values) + r")\b", lambda word: str(values[word[0]]), block)
    return f"set -e\n{text}"


def is_for_stacks(block):
    return "PARENT" in block or "SQUASH" in block


@pytest.mark.usefixtures("gh")
@with_light_cli
async def test_every_command_for_one_pr_works(world):
    world.use_github_app()
    world.configure(drive={"verdict": {"author": "nobody", "workflow": "claude-code-review.yml"}})
    pr = world.open_pr("alice/#12(tax)", {"tax.py": "RATE = 0.2\n"}, draft=True)
    thread, failed = pr.inline("Why?"), pr.check("test", "FAILURE", log="boom")
    values = {"N": pr.number, "BRANCH": pr.head, "BASE": "main", "RUN": failed.run_id, "THREAD": thread.node_id}
    values |= {"TOPIC": "x", "REVIEWER": "bob", "WORKFLOW": "claude-code-review.yml"}
    named = [block for skill in ("drew-answer", "drew-review", "shepherd") for block in blocks(skill)]
    named = [block.replace("mktemp -d", "mktemp -d ~/copies.XXX") for block in named]
    commands = [filled(block, **values) for block in named if not is_for_stacks(block)]
    commands = [f"echo new > new.py; {command}" if "git commit" in command else command for command in commands]

    in_slack, results = await run_commands(world, commands, text=f"<{pr.url}>")
    assert [ran for ran in results if ran.code] == []
    assert len(commands) > 15 and world.turns[0].record.refusals == ()
    assert thread.resolved and len(thread.comments) == 2 and pr.review_requests == ["bob"] and not pr.draft
    assert world.repo.read("drew/x", "new.py") == "new"
    [copies] = world.workspace(in_slack.chat.id).glob("home/copies.*")
    assert [(copies / side / "tax.py").exists() for side in ("base", "head")] == [False, True]
    assert (copies / "base/cart.py").exists()


@pytest.mark.usefixtures("gh")
@with_light_cli
async def test_the_stack_recipe_advances_after_a_squash_with_no_force_and_loses_nobodys_work(world):
    # Through GitHub, because only it serves refs/pull.
    world.configure_repo(git_url=None)
    parent = world.open_pr("alice/a", {"cart.py": "one\n"})
    child = world.open_pr("alice/b", {"cart.py": "one\ntwo\n"}, base="alice/a")
    world.repo.commit("alice/a", {"late.py": "a late change to the parent\n"})
    world.repo.commit("main", {"before.py": "landed before the squash\n"})
    squash, before = parent.merge("squash"), child.head_oid
    world.repo.commit("main", {"after.py": "landed after it\n"})
    values = {"N": child.number, "PARENT": parent.number, "BRANCH": child.head, "NEW_BASE": "main"}
    commands = [
        filled(block, **values, FINAL=parent.head_oid, SQUASH=squash)
        for block in filter(is_for_stacks, blocks("shepherd"))
    ]

    _, results = await run_commands(world, commands, text=f"<{child.url}>")
    assert [ran for ran in results if ran.code] == []
    assert squash in results[0].output and child.base == "main"
    git(world.repo.path, "merge-base", "--is-ancestor", before, child.head)
    assert git(world.repo.path, "diff", "--numstat", "main", child.head) == "1\t0\tcart.py"


async def test_each_skill_is_named_as_claude_code_lists_it_and_a_repositorys_own_copy_wins(world):
    own = "---\nname: shepherd\ndescription: Ours.\n---\nWe always run make check.\n"
    world.repo.commit("main", {".claude/skills/shepherd/SKILL.md": own})
    # An operator's own frame may use the bare names.
    names = ("drew:shepherd", "drew:drew-review", "drew-answer")
    world.model.script(*(Use("Skill", {"skill": name}) for name in names), "Done.")
    await (await world.mention("hello")).expect("Done.")
    request = world.model.requests[-1]
    loaded = request.conversation
    assert "We always run make check." in loaded and "# Shepherd a pull request" not in loaded
    assert "# Review a pull request" in loaded and "# Answer from the code" in loaded

    told = request.system + merged_message(new_watch(PrKey("acme/shop", 1), "a", "", 0), "main", 0).text
    named = set(re.findall(r"(?<![\w/])[\w:/-]*(?:drew-review|drew-answer|shepherd|fix-issue)", told))
    assert named == set(re.findall(r"(?m)^- (drew:[\w-]+): ", loaded)) and len(named) == 4
