from tests.rig.agent import push_new
from tests.standins.model import bash

CREATE = "gh pr create --title Tax --body 'Adds tax.'"


async def test_one_thread_opens_and_watches_a_pr_in_each_of_two_repositories(world, gh):
    world.slack.add_channel("C0000000002", "payroll")
    billing, payroll = world.add_repo("acme/billing"), world.add_repo("acme/payroll", channels=["#payroll"])
    world.model.script(bash(f"{push_new('drew/tax')} && {CREATE}"), "Opened it in the shop.")
    thread = await world.mention("add the tax")
    await thread.expect("Opened it in the shop.")

    there = f"cd $DREW_REPOS_DIR/acme/billing && {push_new('drew/tax', 'invoice.py')} && {CREATE}"
    world.model.script(bash(there), "Opened it in billing.")
    await thread.reply("add the tax in billing too")
    assert (await thread.expect("Opened it in billing.")).endswith("prs=101,acme/billing#101")
    assert world.repo.read("drew/tax", "fix.py") and billing.read("drew/tax", "invoice.py")

    assert len({request.system for request in world.model.requests if "You are DREW" in request.system}) == 1

    [theirs] = world.github.prs(billing)
    theirs.check("test", "SUCCESS")
    await world.advance(240, every_s=120)
    await thread.expect("|acme/billing#101> is ready to merge")

    third = "git remote get-url origin | sed s/shop/payroll/"
    world.model.script(bash(f"git ls-remote $({third}); gh api repos/acme/payroll/pulls"), "I cannot reach it.")
    await thread.reply("add the tax in acme/payroll")
    assert "I can work in: acme/shop, acme/billing." in await thread.expect("not set up for a repository")
    await thread.expect("I cannot reach it.")
    assert len(world.turns[2].record.refusals) == 2 and list(thread.chat.repos) == ["acme/shop", "acme/billing"]
    assert not world.github.prs(payroll)
