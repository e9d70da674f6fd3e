import asyncio
import json
import uuid

from tests.conftest import in_docker
from tests.rig.images import postgres_image
from tests.rig.waiting import until
from tests.standins.registry import served_registry
from tests.trial.served import configure, manifest, npm_workspace
from worker.sandbox.docker_sandbox import SERVICE_LABEL

# Enough of PostgreSQL's protocol to log in and ask once. It prints the first column of each row.
CHECK = r"""
const address = new URL(process.env.DATABASE_URL), server = require("net").connect(5432, address.hostname)

function send(kind, body) {
    const size = Buffer.alloc(4)
    size.writeUInt32BE(body.length + 4)
    server.write(Buffer.concat([Buffer.from(kind), size, Buffer.from(body)]))
}

send("", `\0\x03\0\0user\0${address.username}\0database\0${address.pathname.slice(1)}\0\0`)
send("p", `${address.password}\0`)
send("Q", `create table cart as select generate_series(1, 4) price;
    select sum(price) + ${require("taxes")} from cart\0`)
send("X", "")
require("stream/consumers").buffer(server).then(rest => {
    for (let end; rest.length; rest = rest.subarray(end)) {
        end = 1 + rest.readUInt32BE(1)
        const kind = rest.toString("ascii", 0, 1)
        if (kind == "E") throw rest.toString()
        if (kind == "D") console.log("total", rest.toString("ascii", 11, end))
    }
})
"""


@in_docker
async def test_the_agent_runs_database_tests_and_a_second_chat_installs_nothing(world, tmp_path, monkeypatch):
    """It is an npm workspace, installed from a company's mirror, whose login no sandbox may get."""
    database = {
        "name": "db",
        "image": await asyncio.to_thread(postgres_image),
        "env": {"POSTGRES_PASSWORD": "only-for-tests", "POSTGRES_DB": "shop"},
        # It passes on the temporary server too, which has no TCP port and no such database yet.
        "ready": "pg_isready && echo >> /tmp/passed",
        "turn_env": {"DATABASE_URL": "postgres://postgres:only-for-tests@localhost/shop"},
    }
    async with served_registry(tmp_path) as registry:
        monkeypatch.setenv("SSL_CERT_FILE", str(registry.authority.file))
        files, [tests] = npm_workspace(registry)
        scripts = {"postinstall": "env > seen; cat /proc/sys/kernel/random/uuid > installation"}
        files |= {
            "package.json": json.dumps(json.loads(files["package.json"]) | {"scripts": scripts}),
            "packages/cart/package.json": manifest("cart", scripts={"test": "node check.js"}),
            "packages/cart/check.js": CHECK,
        }
        logins = {"NPM_CONFIG_REGISTRY": f"https://me:hunter2@{registry.host}/", "NPM_TOKEN": "hunter2"}
        configure(world, registry, files, **logins)
        world.configure_repo(services=[database])
        _, [first, seen, installation] = await world.run(
            f"{tests} --offline --silent; git status --short",
            "{ cat seen; env; } | grep -e ^NPM_CONFIG_REGISTRY -e hunter2",
            "cat installation",
        )
    # The mirror is gone. The table is created again, so this database is a new one.
    thread, second = await world.run("node packages/cart/check.js", "cat installation")

    assert first == "total 29" and list(second) == [first, installation] and thread.posts == ["Done."]
    assert uuid.UUID(installation)
    assert seen.split() == 2 * [f"NPM_CONFIG_REGISTRY=https://{registry.host}/"] and not registry.logins
    told = world.model.requests[-1].prompt
    assert "runs on localhost:5432" in told and "does not last" in told and "only-for-tests" not in told
    assert "The login in the profile's NPM_CONFIG_REGISTRY, NPM_TOKEN was left out" in told
    services = {"label": [SERVICE_LABEL, world.containers.label]}
    await until(lambda: not world.containers.client.api.containers(all=True, filters=services))
