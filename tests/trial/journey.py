"""From a Slack mention: answer a question, take a pull request from red to ready, and open a new one.

The model is scripted, but it acts on what DREW and the tools tell it, and each step is checked against the repository.
"""

import contextlib
import re
import shlex
import time

from drew.control.protocol import Tick
from tests.rig.repository import git
from tests.rig.skills import blocks
from tests.rig.waiting import until
from tests.standins.model import Use, bash

BRANCH = "alice/trial-#1"
GOOD_LINE = "A line that the trial added."
MARKER = "<<<<<<< left over from a merge"
NEW_FILE = "DREW_TRIAL.md"
# The first fetch and the first checkout of a large repository take a while.
_TURN_TIMEOUT_S = 600


async def run_journey(world, upstream, base, say):
    base = base or upstream.default_branch
    world.github.add_repo(upstream)
    world.configure(repos=[{"name": upstream.name}])
    world.use_github_app()
    commits, files = git(upstream.path, "rev-list", "--count", "HEAD"), upstream.files("HEAD")
    say(f"{upstream.name}: {int(commits):,} commits and {len(files):,} files. Pull requests go into {base}.")

    with step(say, "drew doctor"):
        doctor = await world.drew("doctor", timeout_s=_TURN_TIMEOUT_S)
        say(indented(doctor.out))
        check("The doctor's exit code", doctor.code, 0)
    for title, act in (
        ("A question", answer_a_question),
        ("A pull request, from red to ready", mend_a_pull_request),
        ("A new pull request", open_a_pull_request),
    ):
        with step(say, title):
            thread = await world.thread("A thread for the trial.")
            try:
                await act(world, upstream, base, thread)
            finally:
                say(indented("\n".join(f"DREW: {post}" for post in thread.posts)))
    check("The gateway's refusals", [refusal for turn in world.turns for refusal in turn.record.refusals], [])


def check(what, found, wanted):
    assert found == wanted, f"{what}: {found!r}, where {wanted!r} is right"


@contextlib.contextmanager
def step(say, title):
    say(f"== {title}")
    began_at = time.monotonic()
    yield
    say(f"   done in {time.monotonic() - began_at:.1f} s")


def indented(text):
    return "\n".join(f"   {line}" for line in text.strip().splitlines())


async def turn(world, start, *tools):
    """Runs a turn that calls these tools, and returns what each printed. None may fail."""
    if not world.running:
        await world.start()
    turns_before = len(world.turns)
    world.model.script(*tools, "Done.")
    await start()
    await until(lambda: any(one.record for one in world.turns[turns_before:]), "the turn to end", _TURN_TIMEOUT_S)
    await world.settle()
    record = world.turns[-1].record
    assert record.result == "answered", (record.reply, [one for one in world.log if one["log_level"] != "info"])
    messages = world.model.requests[-1].body["messages"]
    results = [
        block
        for message in messages
        if isinstance(message["content"], list)
        for block in message["content"]
        if block["type"] == "tool_result"
    ]
    check("Failed tools", [result["content"] for result in results[-len(tools) :] if result.get("is_error")], [])
    return world.model.requests[-1].tool_results[-len(tools) :]


async def answer_a_question(world, upstream, base, thread):
    commands = (
        "git rev-parse HEAD",
        "git rev-list --count HEAD",
        "git ls-files -z | tr -cd '\\0' | wc -c",
        "git status --porcelain | wc -l",
        "gh repo view --json defaultBranchRef --jq .defaultBranchRef.name",
    )
    outputs = await turn(world, lambda: thread.reply("what is in this repository?"), *map(bash, commands))
    commits = git(upstream.path, "rev-list", "--count", "HEAD")
    truth = [upstream.head(upstream.default_branch), commits, str(len(upstream.files("HEAD"))), "0"]
    check("The checkout", [output.splitlines()[0] for output in outputs], [*truth, upstream.default_branch])
    await thread.expect("Done.")


def run_ci(upstream, pr, job):
    """The pull request's one check is `git diff --check`, which finds conflict markers."""
    log = git(upstream.path, "diff", "--check", f"refs/heads/{pr.base}...{pr.head_oid}", check=False)
    job.finish("FAILURE" if "conflict marker" in log else "SUCCESS", log)


def file_in_the_log(request):
    found = re.search(r"(?m)^> (.+):\d+: leftover conflict marker", request.prompt)
    assert found, f"The check's log is not in the message:\n{request.prompt}"
    return found[1]


async def mend_a_pull_request(world, upstream, base, thread):
    start, file = upstream.old_start(base)
    upstream.add_lines(BRANCH, start, file, f"\n{MARKER}\n{GOOD_LINE}\n", "Add a line")
    pr = world.github.open_pr(BRANCH, base, title="Add a line", repo=upstream)
    job = pr.check("whitespace")
    looks = (bash("gh pr view"), bash("gh pr diff"), bash("git rev-parse HEAD"))
    view, diff, head = await turn(world, lambda: thread.reply(f"<{pr.url}>"), *looks)
    assert "Add a line" in view and MARKER in diff and head.startswith(pr.head_oid), (view, diff, head)
    assert f"into {base}" in world.turns[-1].message, world.turns[-1].message

    run_ci(upstream, pr, job)
    world.skip(700)
    await turn(
        world,
        lambda: world.call(Tick()),
        lambda request: Use("Read", {"file_path": file_in_the_log(request), "limit": 1}),
        lambda request: Use(
            "Edit", {"file_path": file_in_the_log(request), "old_string": f"{MARKER}\n", "new_string": ""}
        ),
        bash("git add --all && git commit -qm 'Remove a conflict marker'"),
        bash(f"git merge -q --no-edit {shlex.quote(f'origin/{base}')} && git push -q origin HEAD"),
    )
    check("The turn was told of the failed check", "whitespace" in world.turns[-1].message, True)
    check("The base is merged in", upstream.contains(BRANCH, upstream.head(base)), True)
    check("The pull request's files", upstream.changed_files(base, BRANCH), [file])

    run_ci(upstream, pr, pr.check("whitespace"))
    await world.advance(240, every_s=120)
    await thread.expect("is ready to merge")
    check("The phase", thread.phases, ["ready"])


async def open_a_pull_request(world, upstream, base, thread):
    """With the commands of the shepherd skill, as they are written."""
    [recipe] = [block for block in blocks("shepherd") if "gh pr create" in block]
    switch, _, rest = recipe.replace("TOPIC", "trial").replace("'origin/BASE'", "origin/'BASE'").partition("\n")
    await turn(
        world,
        lambda: thread.reply("please add a note about the trial"),
        bash(switch.replace("'BASE'", shlex.quote(base))),
        Use("Write", {"file_path": NEW_FILE, "content": f"{GOOD_LINE}\n"}),
        bash(f"(set -e\n{rest})".replace("'BASE'", shlex.quote(base))),
    )
    pr = world.github.prs(upstream)[-1]
    check("Its branches", (pr.head, pr.base), ("drew/trial", base))
    check("Its files", upstream.changed_files(base, pr.head), [NEW_FILE])
    check("The watches", [watch.pr for watch in thread.chat.watches], [pr.number])
    check("Its author", git(upstream.path, "log", "-1", "--format=%an", pr.head_oid), world.github.app_login)
