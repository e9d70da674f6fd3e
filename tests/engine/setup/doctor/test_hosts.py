"""Each test breaks one thing about the machine, and sees the doctor name it with its fix."""

import errno
import json
import os
import socket
import subprocess
from dataclasses import replace
from hashlib import sha256

import pytest
from aiohttp import web

from drew.errors import DrewError
from drew.host.paths import socket_address
from engine.setup.doctor.host_checks import check_host, check_network
from tests.conftest import in_docker, on_both_runners
from tests.engine.setup.doctor.machines import running_machine
from tests.rig.company import Authority
from tests.rig.doctor import Report
from worker.sandbox import docker_sandbox as docker_runner
from worker.sandbox.docker_api import docker_address
from worker.turn import host_probe, machine


async def host_report(world):
    report = Report()
    async with running_machine(world) as (config, host, _):
        await check_host(report, config, host)
    return report


def failure(report):
    [line] = report.starting("FAIL")
    return line


def pretend_docker_is(monkeypatch, **facts):
    real = docker_runner.docker_host
    monkeypatch.setattr(docker_runner, "docker_host", lambda *args: replace(real(*args), **facts))


def mount_instead(monkeypatch, target, source=None, writable=None):
    """Docker mounts another folder than the engine means, or mounts it in another way."""
    real = docker_runner._docker_mount

    def docker_mount(mount):
        if mount.target == target:
            mount = replace(
                mount, source=source or mount.source, writable=mount.writable if writable is None else writable
            )
        return real(mount)

    monkeypatch.setattr(docker_runner, "_docker_mount", docker_mount)


@on_both_runners
async def test_a_sound_machine_passes_even_with_a_long_audit_dir_and_nothing_is_left(world):
    root = world.folder / ("long name " * 12) / "audit"
    root.mkdir(parents=True)
    world.configure(audit_dir=str(root))
    report = await host_report(world)
    assert report.starting("FAIL") == [] and "reach the gateway" in str(report)
    assert not (root / "probe").exists()


@in_docker
@pytest.mark.parametrize("target", ["/drew/runtime", "/drew/in", "/drew/out", "/workspace"])
async def test_a_folder_that_docker_has_its_own_copy_of(world, monkeypatch, target):
    other = world.folder / "other"
    other.mkdir()
    other.chmod(0o777)
    mount_instead(monkeypatch, target, other)
    line = failure(await host_report(world))
    assert "does not see the engine's folders" in line and "the same path for the engine and for Docker" in line


@in_docker
async def test_a_docker_on_another_machine(world, monkeypatch):
    mount_instead(monkeypatch, "/workspace", world.folder / "absent")
    monkeypatch.setattr(machine, "docker_address", lambda: "tcp://docker.test:2376")
    line = failure(await host_report(world))
    assert "does not see the engine's folders" in line and "Run DREW on Docker's own machine" in line


@in_docker
async def test_a_socket_that_does_not_cross_into_a_virtual_machine_also_stops_the_engine(world, monkeypatch):
    """On a Mac the container sees the socket's file, and nothing listens on it."""
    shared = world.folder / "shared"
    shared.mkdir()
    with socket.socket(socket.AF_UNIX) as dead, socket_address(shared / "gateway.sock") as address:
        dead.bind(address)
    (shared / "gateway.sock").chmod(0o666)
    mount_instead(monkeypatch, "/drew/gateway", shared)
    pretend_docker_is(monkeypatch, kernel="6.10.14-linuxkit")
    line = failure(await host_report(world))
    assert "cannot reach the gateway's socket (Connection refused)" in line and "compose.yaml" in line
    with pytest.raises(DrewError, match=r"compose\.yaml"):
        await world.start()


@in_docker
async def test_a_checkout_that_cannot_be_written(world, monkeypatch):
    mount_instead(monkeypatch, "/workspace", writable=False)
    line = failure(await host_report(world))
    assert "cannot write in its checkout (Read-only file system)" in line and "local disk" in line


async def test_files_that_the_engine_cannot_delete(world, monkeypatch):
    real = host_probe.remove_tree

    def remove_tree(folder):
        if (folder / "checkout/private").exists():
            raise PermissionError(errno.EACCES, "Permission denied")
        real(folder)

    monkeypatch.setattr(host_probe, "remove_tree", remove_tree)
    assert "cannot read or delete what a turn wrote (Permission denied)" in failure(await host_report(world))


@on_both_runners
async def test_an_audit_dir_that_is_mounted_noexec(world):
    world.paths.root.mkdir()
    mount = ("mount", "-t", "tmpfs", "-o", "noexec", "tmpfs", world.paths.root)
    if os.getuid() or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a file system needs root")
    try:
        line = failure(await host_report(world))
    finally:
        subprocess.run(["umount", "--lazy", world.paths.root], check=True)
    assert "cannot run a program in its checkout" in line and "noexec" in line


async def test_an_audit_dir_that_cannot_hold_a_socket(world, monkeypatch):
    async def refuse(_):
        raise OSError(errno.EOPNOTSUPP, "Operation not supported")

    monkeypatch.setattr(web.UnixSite, "start", refuse)
    with pytest.raises(DrewError, match=r"cannot make its socket.*on a local disk"):
        await host_report(world)


@in_docker
async def test_limits_that_the_kernel_cannot_keep_are_named_and_turns_still_run(world, monkeypatch):
    pretend_docker_is(monkeypatch, can_limit_memory=False, can_limit_swap=False, has_selinux=True, remaps_users=True)
    report = await host_report(world)
    assert report.starting("FAIL") == [] and "cannot limit a turn's memory" in report.starting("note")[0]


@in_docker
async def test_a_docker_that_is_too_old(world, monkeypatch):
    pretend_docker_is(monkeypatch, version="1.13.1", api_version="1.26")
    assert "Docker 1.13.1 is too old (API 1.26). Upgrade it" in failure(await host_report(world))


@in_docker
async def test_a_stale_image(world, monkeypatch):
    monkeypatch.setattr("worker.image.build.dockerfile", lambda: b"the next release")
    line = failure(await host_report(world))
    assert "is stale" in line and "drew image build" in line


async def test_a_silent_docker_beside_another_socket(world, monkeypatch):
    world.configure(runner="docker")
    (world.folder / "podman").mkdir()
    (world.folder / "podman/podman.sock").touch()
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(world.folder))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{world.folder}/none.sock")
    assert f"DOCKER_HOST=unix://{world.folder}/podman/podman.sock" in failure(await host_report(world))


async def test_a_docker_socket_that_is_closed_to_this_user(world, monkeypatch):
    world.configure(runner="docker")
    (world.folder / "docker.sock").touch(mode=0)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{world.folder}/docker.sock")
    # Root may open anything.
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert "Add the user to the group `docker`" in failure(await host_report(world))


async def test_the_current_docker_context_is_followed(world, monkeypatch):
    """The context names a socket of the test's own, which says that it is a Docker for Windows."""

    async def answer(_):
        return web.json_response({"ApiVersion": "1.41", "OSType": "windows"})

    meta = world.folder / "contexts/meta" / sha256(b"colima").hexdigest() / "meta.json"
    meta.parent.mkdir(parents=True)
    (world.folder / "config.json").write_text('{"currentContext": "colima"}')
    monkeypatch.setenv("DOCKER_CONFIG", str(world.folder))
    for name in ("DOCKER_HOST", "DOCKER_CONTEXT"):
        monkeypatch.delenv(name, raising=False)
    world.configure(runner="docker")
    runner = web.ServerRunner(web.Server(answer))
    await runner.setup()
    with socket_address(world.folder / "colima.sock") as address:
        endpoints = {"docker": {"Host": f"unix://{address}"}}
        meta.write_text(json.dumps({"Name": "colima", "Metadata": {}, "Endpoints": endpoints}))
        await web.UnixSite(runner, address).start()
        assert docker_address() == f"unix://{address}"
        assert "Switch it to Linux containers" in failure(await host_report(world))
    await runner.cleanup()


def network_report(monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    report = Report()
    check_network(report)
    return report


def test_the_proxy_and_the_ca_are_shown_without_the_login(tmp_path, monkeypatch):
    proxy = "http://dana:hunter2@proxy.test:3128"
    report = network_report(
        monkeypatch, https_proxy=proxy, NO_PROXY="acme.test", SSL_CERT_FILE=Authority(tmp_path).file
    )
    assert "through http://proxy.test:3128 (https_proxy), except for acme.test" in str(report)
    assert "1 certificate from" in str(report) and "hunter2" not in str(report) and not report.failures


def test_a_proxy_that_cannot_be_used(monkeypatch):
    assert "needs an HTTP proxy" in failure(network_report(monkeypatch, ALL_PROXY="socks5://proxy.test:1080"))


def test_a_proxy_for_plain_http_alone(monkeypatch):
    assert "set HTTPS_PROXY" in str(network_report(monkeypatch, HTTP_PROXY="http://proxy.test:3128"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot be read (No such file or directory)"),
        (b"\x30\x82\x01\x0a", "holds no certificate in PEM. `openssl x509 -inform der`"),
        (b"-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----\n", "holds a damaged certificate"),
    ],
)
def test_a_ca_file_that_cannot_be_used(tmp_path, monkeypatch, content, cause):
    if content:
        (tmp_path / "ca.pem").write_bytes(content)
    line = failure(network_report(monkeypatch, SSL_CERT_FILE=tmp_path / "ca.pem"))
    assert "SSL_CERT_FILE names" in line and cause in line
