"""Where findings land, through the gateway, a real mirror and the stand-in."""

import pytest

from tests.conftest import in_memory
from tests.rig.repository import git
from tests.rig.reviews import finding, places, suggestions
from tests.standins.github import review_lines
from tests.worker.gateway.mcp.review.conftest import LINES, changed, text

# The tool reads the pull request from a real mirror.
pytestmark = [in_memory, pytest.mark.slow]

ODD = "docs/a [b] *é*#?.txt"


def posts(world):
    return [request for request in world.github.requests if request.method == "POST" and "/reviews" in request.path]


async def test_every_kind_of_file_and_range_lands_on_its_lines(world, reviewer):
    before = {"job.py": text(LINES), "old.py": text(LINES[:30]).replace("step", "old"), "gone.py": "a\nb\n"}
    before |= {"dos.txt": "one\r\ntwo\r\n", "feed.txt": "a\fb\rc\nd"}
    after = {"job.py": text(changed(_5="    five()", _40="    forty()", _41="    more()")), ODD: "x\n", "a.png": "\0P"}
    pr = reviewer.open_pr(before, after | {"dos.txt": "one\r\n2\r\n", "feed.txt": "a\fb\rc\ne"})
    git(world.repo.clone, "rm", "gone.py", "old.py")
    (world.repo.clone / "new.py").write_text(before["old.py"].replace("old_9(", "nine("))
    git(world.repo.clone, "add", "--all")
    git(world.repo.clone, "commit", "-m", "Move")
    git(world.repo.path, "update-ref", f"refs/heads/{pr.head}", git(world.repo.clone, "rev-parse", "HEAD"))
    world.repo.commit("main", {"job.py": text(["# The base moves.", *LINES])})

    said = await reviewer.submit(
        finding("./job.py", 4, "Range", end_line=6, replacement="\tx = '```'\n\n    y  \n"),
        finding("job.py", 7, "Across hunks", end_line=41, replacement="z"),
        finding("job.py", 38, "Deleted", end_line=43, side="LEFT"),
        finding("new.py", 9, "Renamed", replacement=""),
        finding("old.py", 9, "Renamed, before", side="old"),
        finding("gone.py", 1, "File deleted", end_line=2, side="old"),
        finding("/work/repo/dos.txt", "2", "CRLF", replacement="two\r\n", severity="Major"),
        finding("feed.txt", 2, "No newline"),
        finding(ODD, 1, "Odd name", end_line=1),
        finding("a.png", 1, "Binary"),
        finding("job.py", 20, "Between hunks", replacement="w"),
        finding("cart.py", 1, "Other file", end_line=2),
        finding(ODD, None, "Whole file"),
    )

    assert places(pr) == [
        ("job.py", "RIGHT", 4, 6),
        ("job.py", "RIGHT", 37, 41),
        ("job.py", "LEFT", 40, 41),
        ("new.py", "RIGHT", None, 9),
        ("new.py", "LEFT", None, 9),
        ("gone.py", "LEFT", 1, 2),
        ("dos.txt", "RIGHT", None, 2),
        ("feed.txt", "RIGHT", None, 2),
        (ODD, "RIGHT", None, 1),
    ]
    offered = [suggestions(thread.comments[0].body) for thread in pr.threads]
    assert offered == [["\tx = '```'\n\n    y  \n"], [], [], [""], [], [], ["two\n"], [], []]
    (review,) = pr.reviews
    blob = f"{pr.repo.url}/blob/{pr.head_oid}"
    for link in (
        "a.png)",
        "job.py?plain=1#L20)",
        "cart.py?plain=1#L1-L2)",
        "docs/a%20%5Bb%5D%20%2A%C3%A9%2A%23%3F.txt)",
    ):
        assert f"{blob}/{link}" in review.body
    assert (review.state, suggestions(review.body), len(posts(world))) == ("COMMENTED", [], 1)
    assert review.url in said


async def test_every_fault_is_named_at_once_and_the_rest_can_be_posted(reviewer):
    pr = reviewer.open_pr()
    faults = {
        "Did you mean 'job.py'": finding("jobs.py", 5),
        "no file '../job.py'": finding("../job.py", 5),
        "ends at line 60": finding("job.py", 61),
        "line <= end_line": finding("job.py", 6, end_line=5),
        "cannot be replaced": finding("job.py", 5, side="old", replacement="x"),
        "already say": finding("job.py", 5, replacement="    five()\n"),
        "one of blocker": finding("job.py", 5, severity="awful"),
        "no `evidence`": finding("job.py", 5, evidence=" "),
        "Expected `object`": "a finding",
        "(bot-command)": finding("job.py", 5, replacement="/merge"),
        "(secret)": finding("job.py", 5, evidence="ghp_" + "a1" * 18),
    }
    findings = [*faults.values(), finding("job.py", 40)]

    lines = (await reviewer.error(*findings)).splitlines()

    for number, reason in enumerate(faults, 1):
        assert lines[number].startswith(f"Finding {number}: ")
        assert reason in lines[number]
    assert "a1a1" not in "".join(lines)
    assert "(bot-command)" in await reviewer.error(summary="@dependabot merge")
    assert (await reviewer.submit(*findings, skip_invalid=True)).count("Skipped.") == len(faults)
    assert places(pr) == [("job.py", "RIGHT", None, 40)]


async def test_a_file_too_large_for_github_costs_only_its_own_inline_comment(reviewer, monkeypatch):
    monkeypatch.setattr(review_lines, "LARGEST_PATCH_LINES", 30)
    pr = reviewer.open_pr(after={"large.py": text(LINES), "small.py": "x\n"})

    await reviewer.submit(finding("large.py", 50, "In the large one"), finding("small.py", 1))

    assert places(pr) == [("small.py", "RIGHT", None, 1)]
    assert "large.py?plain=1#L50" in pr.reviews[0].body


async def test_the_mirror_places_findings_when_github_gives_no_diff(world, reviewer):
    pr = reviewer.open_pr()
    world.github.fail("/files", "502")
    await reviewer.submit(finding("job.py", 40))
    assert places(pr) == [("job.py", "RIGHT", None, 40)]


async def test_githubs_hunks_outrank_gits(world, reviewer):
    pr = reviewer.open_pr()
    world.github.diff_context = 1
    await reviewer.submit(finding("job.py", 8, "Only git shows it"), finding("job.py", 40))
    assert (places(pr), len(posts(world))) == ([("job.py", "RIGHT", None, 40)], 1)


async def test_a_review_of_a_head_that_moved_stays_on_the_commit_that_was_read(world, reviewer):
    pr = reviewer.open_pr()
    read = pr.head_oid
    head = world.repo.commit(pr.head, {"job.py": text(["# new"] * 20 + changed(_40="    forty()"))})

    assert head in await reviewer.submit(finding("job.py", 40), commit=read[:10].upper())

    assert (pr.threads[0].oid, pr.threads[0].line, pr.reviews[0].oid) == (read, 40, read)
    assert f"moved on to {head[:7]}" in pr.reviews[0].body


async def test_a_commit_that_the_pull_request_does_not_have_is_refused_with_its_head(world, reviewer):
    pr = reviewer.open_pr()
    rewritten = pr.head_oid
    head = world.repo.commit(pr.head, {"job.py": "x\n"}, start="main")
    for commit in (rewritten, "ab" * 20, world.repo.head("main")):
        assert f"whose head is {head}" in await reviewer.error(finding("job.py", 1), commit=commit)
    assert "not a commit id" in await reviewer.error(commit="--all")


async def test_a_fork_and_a_merged_pull_request_are_reviewed(reviewer):
    pr = reviewer.open_pr(fork=True, author="stranger")
    await reviewer.submit(finding("job.py", 5, "Before the merge"))
    pr.merge("merge")
    assert "is merged" in await reviewer.submit(finding("job.py", 40))
    assert [thread.line for thread in pr.threads] == [5, 40]


async def test_a_review_shows_images_only_from_the_repository_and_its_code_may_hold_any(world, reviewer):
    pr = reviewer.open_pr()
    outside = "https://pixel.example/secret"
    assert outside in await reviewer.error(summary=f"![]({outside})")
    assert outside in await reviewer.error(finding("job.py", 5, "Inline", evidence=f"![]({outside})"))
    # Neither part is an image until the two are put together.
    assert outside in await reviewer.error(finding("job.py", 20, "![x]"), summary=f"[x]: {outside}")

    own = f"![The cart]({world.github.url}/acme/shop/raw/main/cart.png)"
    await reviewer.submit(finding("job.py", 5, "Logo", replacement=f'<img src="{outside}">'), summary=own)
    assert own in pr.reviews[0].body
