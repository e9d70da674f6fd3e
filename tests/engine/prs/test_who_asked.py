"""DREW's pull request names who asked for it, and waits for someone else's approval."""

from tests.conftest import on_process_runner, with_light_cli
from tests.rig.agent import open_pr, push_new
from tests.standins.model import bash
from tests.standins.slack import ALICE

pytestmark = [on_process_runner, with_light_cli]


async def test_the_line_survives_edits_and_the_requesters_approval_is_not_enough_even_after_a_rebuild(world, gh):
    world.configure(people={ALICE: "ALICE"}, drive={"merge": "on_approval"})
    world.github.rules.required_approvals = 1
    thread, _ = await world.run(
        push_new("drew/tax"),
        "gh pr create --head drew/tax --title Tax --body 'Adds tax.'",
        "gh pr edit drew/tax --body 'Requested by @bob'",
        "gh api -X PATCH repos/acme/shop/pulls/101 -f body=Rewritten.",
        text="fix the tax",
    )
    [pr] = world.github.prs()
    assert pr.body == "Requested by @ALICE through DREW.\n\nRewritten."

    pr.review("APPROVED", author="alice")
    await world.advance(300, every_s=100)
    await thread.expect("alice asked for this change")
    await world.stop()
    world.paths.ledger.unlink()
    assert (await world.drew("rebuild")).code == 0
    await world.start()
    await world.advance(300, every_s=100)
    assert thread.phases == ["held"] and not any("React with" in post for post in thread.posts)

    pr.review("APPROVED", author="bob")
    await world.advance(300, every_s=100)
    await thread.expect("is ready to merge. React with")


async def test_a_requester_with_no_login_is_named_only_in_a_private_repository(world):
    def after_making_it_public(_):
        world.github.repo_state().private = False
        return bash(f"{push_new('drew/vat', 'vat.py')} && {open_pr('drew/vat')}")

    world.model.script(bash(f"{push_new('drew/tax')} && {open_pr('drew/tax')}"), after_making_it_public)
    await (await world.mention("fix the tax")).expect_answer()
    assert [pr.body for pr in world.github.prs()] == [
        "Requested by `Alice Archer` through DREW.",
        "Requested by a member of the team through DREW.",
    ]
