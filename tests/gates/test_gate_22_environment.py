import asyncio

from tests.conftest import in_docker
from tests.rig.images import postgres_image
from tests.rig.waiting import until
from tests.standins.package_index import package_index
from worker.sandbox.docker_sandbox import SERVICE_LABEL

# Enough of PostgreSQL's protocol to log in and ask.
DRIVER = """
import socket, struct, urllib.parse

def query(url, sql):
    address = urllib.parse.urlsplit(url)
    server = socket.create_connection((address.hostname, 5432)).makefile("rwb")

    def send(kind, body):
        server.write(kind + struct.pack("!I", len(body) + 4) + body)
        server.flush()

    def rows():
        while True:
            kind, size = struct.unpack("!cI", server.read(5))
            body = server.read(size - 4)
            assert kind != b"E", body
            if kind == b"Z":
                return
            if kind == b"D":
                yield body[6:].decode()

    send(b"", f"\\0\\3\\0\\0user\\0{address.username}\\0database\\0{address.path[1:]}\\0\\0".encode())
    send(b"p", address.password.encode() + b"\\0")
    list(rows())
    send(b"Q", sql.encode() + b"\\0")
    return list(rows())
"""
TESTS = """
import os, unittest, driver

class Cart(unittest.TestCase):
    def test_total(self):
        driver.query(os.environ["DATABASE_URL"], "create table cart as select generate_series(1, 4) price")
        self.assertEqual(driver.query(os.environ["DATABASE_URL"], "select sum(price) from cart"), ["10"])
"""


@in_docker
async def test_the_agent_runs_database_tests_and_a_second_chat_installs_nothing(world, tmp_path):
    database = {
        "name": "db",
        "image": await asyncio.to_thread(postgres_image),
        "env": {"POSTGRES_PASSWORD": "only-for-tests", "POSTGRES_DB": "shop"},
        # It passes on the temporary server too, which has no TCP port and no such database yet.
        "ready": "pg_isready",
        "turn_env": {"DATABASE_URL": "postgres://postgres:only-for-tests@localhost/shop"},
    }
    async with package_index(tmp_path) as index:
        index.publish("driver", {"driver.py": DRIVER})
        world.repo.commit("main", {"requirements.txt": "driver\n", "check_cart.py": TESTS})
        world.configure_repo(setup="auto", services=[database])
        world.configure(profiles={"review": {"env": index.pip_settings, "egress": [index.host]}})
        # Neither chat has a second turn for a container to wait for.
        world.configure(standby_turns=0)
        _, [first] = await world.run("python -m unittest check_cart")
        asked = len(index.requests)
        # The table is created again, so this database is a new one.
        thread, [second] = await world.run("python -m unittest check_cart")

    assert all("Ran 1 test" in output and output.endswith("OK") for output in (first, second))
    assert asked and len(index.requests) == asked and thread.posts == ["Done."]
    told = world.model.requests[-1].prompt
    assert "runs on localhost:5432" in told and "does not last" in told and "only-for-tests" not in told
    services = {"label": [SERVICE_LABEL, world.containers.label]}
    await until(lambda: not world.containers.client.api.containers(all=True, filters=services))
