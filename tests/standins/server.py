import contextlib
import random
import socket

from aiohttp import web


async def serve(app, port=0):
    """Starts `app` on loopback and returns its runner and address."""
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    return runner, f"http://127.0.0.1:{runner.addresses[0][1]}"


def free_address():
    """For a program that must be told its port. The kernel picks from a higher range, so nothing else takes it."""
    for port in random.sample(range(20000, 32000), 100):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return f"127.0.0.1:{port}"
    raise OSError("No port is free")
