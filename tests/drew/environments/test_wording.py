from drew.model.access import Refusal
from drew.model.posts.turns import SetupFailed
from drew.wording.agent.contents import unreadable_submodule
from drew.wording.agent.setup_refusals import not_a_package_host
from drew.wording.turns.environments import over_disk_limit, with_refusal
from drew.wording.turns.failures import turn_line


def test_a_refused_host_leads_a_failure_but_a_refused_submodule_follows_it():
    assert with_refusal("pip: 403", Refusal("egress", "No such host.")) == "No such host. pip: 403"
    said = with_refusal("pip: no such package", unreadable_submodule("acme/priv"))
    assert said.startswith("pip: no such package. A submodule was also refused: acme/priv")


def test_a_failure_that_sends_people_to_the_config_says_when_that_is_read():
    assert "which DREW reads when it starts" in turn_line(SetupFailed(over_disk_limit("1g")))
    assert "restart DREW" in turn_line(SetupFailed(with_refusal("pip: 403", not_a_package_host("x.test", "acme/shop"))))
