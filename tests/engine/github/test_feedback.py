"""Which parts of a conversation reach the agent, and that they come whole."""

import pytest

pytestmark = pytest.mark.slow

RABBIT, COPILOT = "coderabbitai[bot]", "copilot-pull-request-reviewer[bot]"


async def test_long_lists_and_long_comments_are_read_to_their_end(shop):
    """agynio/gh-pr-review#29, tdstein/fix#20"""
    pr = shop.open_pr()
    pr.review("COMMENTED", "The first review.")
    pr.comment(f"{'A long preamble. ' * 3000}The point.")
    thread = pr.inline("Remark 0.")
    for number in range(1, 130):
        thread.reply(f"Remark {number}.")
    pr.review("COMMENTED", "The last review.")
    [watch] = await shop.watches(pr)
    wanted = ["The first review.", "The last review.", "The point.", *(f"Remark {number}." for number in range(130))]
    assert [text for text in wanted if watch.brief.quoted.count(text) != 1] == []


async def test_a_review_counts_from_when_it_is_sent(shop):
    pr = shop.open_pr()
    drafts = [pr.review("PENDING", author=author) for author in ("dana", "bob")]
    for draft in drafts:
        pr.inline("This drops a cent.", draft.author, review=draft)
    assert (await shop.watches(pr))[0].phase == "ready"
    drafts[1].submit("COMMENTED")
    [[comment]] = (await shop.reader.read([pr.number]))[pr.number].snapshot.threads
    assert (comment.author.login, comment.at) == ("bob", int(shop.now))


async def test_what_asks_for_nothing_costs_no_turn(case):
    """vtmocanu/uzi#1142 and #1407"""
    summary = "<!-- This is an auto-generated comment: summarize by coderabbit.ai -->\n## Walkthrough\nAdds a rate."
    case("a walkthrough", "ready").comment(summary, RABBIT)
    case("a command for a bot", "ready").comment("@coderabbitai review")
    case("an approval", "ready").review("APPROVED", "LGTM, thanks!")
    case("a hidden comment", "ready").comment("Rename it.").minimized = True
    case("a thread that people settled", "ready").inline("Rename it.").resolve()
    case("a thread that the author answered", "ready").inline("Why?").reply("The API wants it so.", "alice")

    pr = case("the summary of a review whose one thread is settled", "ready")
    review = pr.review("COMMENTED", "Copilot reviewed 1 out of 1 changed files and generated 1 comment.", COPILOT)
    pr.inline("Typo.", COPILOT, review=review).resolve()
    assert await case.mistakes() == {}


async def test_what_asks_for_something_is_never_buried(case):
    """rube-de/cc-skills#82"""
    nitpick = "**Actionable comments posted: 0**\n<details><summary>🧹 Nitpick comments (1)</summary>Name it.</details>"
    case("a finding in a summary", "comments").review("COMMENTED", nitpick, RABBIT)
    case("an approval with a request", "comments").review("APPROVED", "LGTM, but rename `x`.")
    case("the author's own request", "comments").comment("Add a test for the empty cart.", "alice")
    case("the author passes a request on", "comments").inline("Rename it.").reply("Yes, please do that.", "alice")

    pr = case("the author's later comment about something else", "comments")
    pr.comment("Rename it.")
    pr.comment("Rebased on main.", "alice")

    thread = case("a request in a thread that was resolved", "comments").inline("Rename it.")
    thread.reply("Done.", "alice")
    thread.resolve()
    thread.reply("Please rename the test too.")
    assert await case.mistakes() == {}
