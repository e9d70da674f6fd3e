"""Services, as whole turns show them."""

import pytest

from drew.config.loading import load_config
from drew.config.secrets import Secrets
from drew.errors import DrewError
from engine.setup.doctor.run import doctor_for_repo
from tests.conftest import in_docker, on_runners, remote_in_docker, with_light_cli
from tests.rig.doctor import Report
from tests.rig.images import bare_image
from tests.rig.waiting import until
from tests.standins.model import bash
from worker.sandbox import pulls
from worker.sandbox.docker_sandbox import SERVICE_LABEL


@pytest.fixture
def service():
    """Its image's entrypoint runs the command."""
    image = bare_image()
    return lambda name, script, **more: {"name": name, "image": image, "command": f"sh -c '{script}'", **more}


def docker_of(world):
    return (world.fleet.machines[0] if world.fleet else world).containers


def services_of(world):
    return docker_of(world).client.api.containers(all=True, filters={"label": [SERVICE_LABEL, docker_of(world).label]})


def volumes_left(world, containers):
    names = {mount["Name"] for one in containers for mount in one["Mounts"] if mount["Type"] == "volume"}
    assert names
    return names & {volume.name for volume in docker_of(world).client.volumes.list()}


@in_docker
async def test_each_way_to_fail_is_a_line_and_the_turn_goes_on(world, service, monkeypatch):
    def refuse(_, name):
        raise DrewError(f"{name} could not be pulled.")

    monkeypatch.setattr(pulls, "_pull", refuse)
    monkeypatch.setattr("worker.services.group._COUNT_EVERY_S", 0.1)
    fill = "for n in 1 2; do head -c 900000 /dev/zero > /data/$n; done; exec sleep 600"
    look = "ls /sys/class/net /workspace /drew/gateway; cat /etc/hosts; echo $KEY; exit 3"
    world.configure_repo(
        services=[
            service("exits", look, env={"KEY": "hunter22"}, ready="false"),
            service("late", "echo warming up; exec sleep 600", ready="echo refused; false", ready_timeout_s=0.1),
            {"name": "absent", "image": "drew-test-absent"},
            service("fills", fill, disk="1m", ready="true"),
        ]
    )
    held = world.model.hold()
    thread = await world.mention("hello")
    await held.reached()
    await until(lambda: [one["State"] for one in services_of(world) if "/data/" in one["Command"]] == ["exited"])
    held.release("Done.")
    await thread.expect("Done.")
    await world.settle()

    exits, late, absent, fills, _ = thread.posts
    assert "exits" in exits and "code 3" in exits and "localhost" in exits and "[redacted]" in exits
    assert exits.count("No such file") == 2 and "eth" not in exits
    assert "refused" in late and "warming up" in late and "could not be pulled" in absent
    assert "more than 1m of the disk" in fills
    told = world.model.requests[-1].prompt
    assert "warming up" in told and "exited with code 3" in told and "hunter22" not in told + exits
    await until(lambda: not services_of(world))


@in_docker
async def test_an_adopted_turn_keeps_its_services_and_they_end_with_it_while_no_engine_runs(
    world, service, monkeypatch
):
    monkeypatch.setattr("worker.turn.local_runner._REAP_GRACE_S", 0)
    world.configure_repo(services=[service("db", "exec sleep 600")])
    await world.start(as_process=True, profiles={"review": {"env": {"CLAUDE_CODE_MAX_RETRIES": "10"}}})
    held = world.model.hold()
    thread = await world.mention("hello")
    await held.reached()
    [before] = services_of(world)
    await world.kill()
    await world.start(as_process=True)
    await thread.reply("status")
    await thread.expect("")
    assert [(one["Id"], one["State"]) for one in services_of(world)] == [(before["Id"], "running")]

    await world.kill()
    world.containers.client.api.kill(before["Labels"][SERVICE_LABEL])
    await until(lambda: services_of(world)[0]["State"] == "exited")
    held.release("Never heard.")
    await world.start()
    await thread.expect("went away before it finished")
    await until(lambda: not services_of(world))
    assert not volumes_left(world, [before])


@on_runners("remote")
@remote_in_docker
async def test_stop_ends_the_wait_for_a_service_on_a_remote_runner(world, service):
    world.configure_repo(services=[service("db", "exec sleep 600", ready="false")])
    thread = await world.mention("hello")
    started = await until(lambda: [one for one in services_of(world) if one["State"] == "running"])
    await thread.reply("stop")
    await thread.expect("Stopped")
    await until(lambda: not services_of(world))
    assert not volumes_left(world, started) and not world.model.requests


@in_docker
async def test_the_doctor_starts_them(world, service, monkeypatch):
    # It would start each of the image's tools, to ask for its version.
    monkeypatch.setattr("engine.setup.doctor.environment_checks._PROBE", "true")
    world.configure_repo(services=[service("db", "exec sleep 600"), service("bad", "echo oops; exit 1", ready="false")])
    await doctor_for_repo(report := Report(), load_config(world.config_file), Secrets(), "shop")
    [failure] = report.starting("FAIL")
    assert "bad" in failure and "oops" in failure and "Services: db (" in str(report)


@with_light_cli
async def test_the_process_runner_says_that_it_has_none(world):
    world.configure_repo(services=[{"name": "db", "image": "postgres", "turn_env": {"DATABASE_URL": "localhost"}}])
    world.model.script(bash("echo ${DATABASE_URL:-unset}"))
    await (await world.mention("hello")).expect_answer()
    request = world.model.requests[-1]
    assert "process runner starts no containers: db" in request.prompt and request.tool_results == ["unset"]
