"""Every command that a shipped skill names, run as written through the gateway."""

import re
from importlib.resources import files

from tests.conftest import in_docker
from tests.rig.repository import git
from tests.standins.model import Use


def blocks(skill):
    return re.findall(r"```sh\n(.*?)```", (files("skills") / skill / "SKILL.md").read_text(), re.DOTALL)


def filled(block, **values):
    # `gh pr checks` exits 1 when a check has failed, which is why one runs it.
    block = re.sub(r"gh pr checks N", r"{ \g<0> || true; } | grep fail", block)
    text = re.sub(r"\b(" + "|".join(values) + r")\b", lambda word: str(values[word[0]]), block)
    return f"(set -e\n{text})\necho exit $?"


def is_for_stacks(block):
    return "PARENT" in block or "SQUASH" in block


@in_docker
async def test_every_command_for_one_pr_works(world):
    world.use_github_app()
    world.configure(drive={"verdict": {"author": "nobody", "workflow": "claude-code-review.yml"}})
    pr = world.open_pr(draft=True)
    thread, failed = pr.inline("Why?"), pr.check("test", "FAILURE", log="boom")
    values = {"N": pr.number, "BRANCH": pr.head, "BASE": "main", "RUN": failed.run_id, "THREAD": thread.node_id}
    values |= {"TOPIC": "x", "REVIEWER": "bob", "WORKFLOW": "claude-code-review.yml"}
    named = [block for skill in ("drew-answer", "drew-review", "shepherd") for block in blocks(skill)]
    commands = [filled(block, **values) for block in named if not is_for_stacks(block)]

    _, outputs = await world.run(
        *(f"echo more >> cart.py; {command}" if "git commit" in command else command for command in commands),
        text=f"<{pr.url}>",
    )
    assert [pair for pair in zip(commands, outputs, strict=True) if not pair[1].endswith("exit 0")] == []
    assert len(commands) > 15 and world.turns[0].record.refusals == ()
    assert thread.resolved and len(thread.comments) == 2 and pr.review_requests == ["bob"] and not pr.draft


@in_docker
async def test_the_stack_recipe_advances_after_a_squash_with_no_force_and_loses_nobodys_work(world):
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

    _, outputs = await world.run(*commands, text=f"<{child.url}>")
    assert [output for output in outputs if not output.endswith("exit 0")] == []
    assert squash in outputs[0] and child.base == "main"
    git(world.repo.path, "merge-base", "--is-ancestor", before, child.head)
    assert git(world.repo.path, "diff", "--numstat", "main", child.head) == "1\t0\tcart.py"


async def test_the_shipped_skills_load_and_a_repositorys_own_copy_wins(world):
    own = "---\nname: shepherd\ndescription: Ours.\n---\nWe always run make check.\n"
    world.repo.commit("main", {".claude/skills/shepherd/SKILL.md": own})
    names = ("shepherd", "drew-review", "drew-answer")
    world.model.script(*(Use("Skill", {"skill": name}) for name in names), "Done.")
    await (await world.mention("hello")).expect("Done.")
    loaded = world.model.requests[-1].conversation
    assert "We always run make check." in loaded and "# Shepherd a pull request" not in loaded
    assert "# Review a pull request" in loaded and "# Answer from the code" in loaded
