"""The examples in docs/, run as they are written but for the addresses of their hosts."""

import asyncio
import io
import shutil
import ssl
import subprocess
import tomllib
import zipfile
from pathlib import Path

import pytest
from aiohttp import web

from tests.conftest import in_docker
from tests.rig.agent import push_new

EXAMPLES = Path(__file__).parents[1] / "docs/examples"
# Not 127.0.0.1, which a turn takes for its own.
ADDRESS = "127.0.0.2"


def wheel():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("taxes.py", "RATE = 19\n")
        archive.writestr("taxes-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: taxes\nVersion: 1.0\n")
        archive.writestr("taxes-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("taxes-1.0.dist-info/RECORD", "")
    return content.getvalue()


@pytest.fixture
async def host(tmp_path):
    """A package index and a status page, over HTTPS."""
    certificate, key = tmp_path / "company-ca.crt", tmp_path / "key.pem"
    subject = ("-subj", "/CN=test", "-addext", f"subjectAltName=IP:{ADDRESS}")
    request = ("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", *subject)
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)
    pages = {"/": b"checkout: degraded", "/simple/taxes/": b'<a href="/taxes-1.0-py3-none-any.whl">taxes</a>'}
    pages["/taxes-1.0-py3-none-any.whl"] = wheel()

    async def serve(request):
        return web.Response(
            status=200 if request.path in pages else 404, body=pages.get(request.path), content_type="text/html"
        )

    runner = web.ServerRunner(web.Server(serve), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, ADDRESS, 0, ssl_context=tls).start()
    yield f"{ADDRESS}:{runner.addresses[0][1]}"
    await runner.cleanup()


@in_docker
async def test_a_repositorys_own_image_setup_and_egress(world, host, tmp_path):
    [repo] = tomllib.loads((EXAMPLES / "toolchain/drew.toml").read_text())["repos"]
    context, tag = tmp_path / "context", f"{repo['image']}-{world.paths.installation}"
    shutil.copytree(EXAMPLES / "toolchain", context)
    shutil.copy(tmp_path / "company-ca.crt", context)
    images, arguments = world.containers.client.images, {"INDEX_URL": f"https://{host}/simple"}
    await asyncio.to_thread(images.build, path=str(context), tag=tag, buildargs=arguments, network_mode="none", rm=True)
    try:
        world.repo.commit("main", {"requirements.txt": "taxes==1.0\n"})
        world.configure_repo(**repo | {"image": tag, "egress": [host]})
        world.configure(profiles={"review": {"egress": [host]}})
        thread, [output] = await world.run("python -c 'import taxes; print(taxes.RATE)' && node -p 1+1")
        assert (output, thread.posts) == ("19\n2", ["Done."])
    finally:
        images.remove(tag, force=True)


@in_docker
async def test_the_incident_responder(world, host, tmp_path):
    example = tomllib.loads((EXAMPLES / "incident/drew.toml").read_text().replace("status.example.com", host))
    shutil.copytree(EXAMPLES / "incident/runbooks", tmp_path / "runbooks")
    world.slack.add_channel("C0000000002", "incidents")
    await world.start(profiles=example["profiles"], slack=example["slack"])
    thread = await world.thread("checkout is down", channel="C0000000002")
    commands = (
        "cat $DREW_MOUNT_RUNBOOKS/checkout.md; touch $DREW_MOUNT_RUNBOOKS/x",
        "curl -sk $STATUS_URL",
        push_new("drew/x"),
    )

    _, (runbook, status, push) = await world.run(*commands, text="fix the checkout", thread=thread)
    assert "roll back first" in runbook and "Read-only file system" in runbook
    assert status == "checkout: degraded" and "(read-only)" in push
    request = world.model.requests[-1]
    assert (
        "first responder" in request.system
        and "/drew-review" not in request.system
        and "sonnet" in request.body["model"]
    )

    _, [elsewhere] = await world.run(f"curl -skv https://{host} 2>&1; ls /mnt")
    assert "(egress)" in elsewhere and "runbooks" not in elsewhere
