"""An HTTP CONNECT proxy to the hosts that the operator lists. It has its own socket, as a tunnel is not a request."""

import asyncio
import base64
import contextlib
import re
import socket

from drew.config import Config
from drew.egress import is_listed, reachable
from drew.grant import Grant
from drew.wording import refusals
from worker.gateway.visit import Refuse

_CONNECT_TIMEOUT_S = 15
_TARGET = re.compile(r"CONNECT ([A-Za-z0-9._-]{1,253}):([0-9]{1,5}) ")


def token_in(head: str) -> str:
    login = re.search(r"\r\nproxy-authorization: *basic +(\S+)", head, re.IGNORECASE)
    with contextlib.suppress(ValueError):
        return base64.b64decode(login[1]).decode().partition(":")[2] if login else ""
    return ""


def status_line(status: int, text: str, extra: str = "") -> bytes:
    """Most clients show only the reason phrase of a failed CONNECT, so the text is there too."""
    line = text.encode("ascii", "replace").decode()
    return f"HTTP/1.1 {status} {line}\r\n{extra}Content-Length: {len(line)}\r\nConnection: close\r\n\r\n{line}".encode()


async def tunnel(
    head: str, grant: Grant, config: Config, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    try:
        far_reader, far_writer = await asyncio.wait_for(_open(head, grant, config), _CONNECT_TIMEOUT_S)
    except (OSError, UnicodeError, OverflowError) as error:
        writer.write(status_line(502, f"DREW's gateway cannot reach that host ({type(error).__name__})"))
        return
    with contextlib.closing(far_writer):
        writer.write(b"HTTP/1.1 200 Connected\r\n\r\n")
        await asyncio.gather(_pump(reader, far_writer), _pump(far_reader, writer))


async def _open(head: str, grant: Grant, config: Config) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    if not (target := _TARGET.match(head)):
        asked = re.match(r"\S+ (?:http://)?([^/\s]*)", head)
        raise Refuse(refusals.plain_http(asked[1] if asked else "a host"))
    host, port = target[1], int(target[2])
    from_profile = config.profile(grant.profile).egress
    # Before the name is resolved: a lookup alone would carry data out.
    if not is_listed(host, port, (*config.repo(grant.repo).egress, *from_profile)):
        raise Refuse(refusals.host_not_listed(host if port == 443 else f"{host}:{port}", grant.repo))
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    addresses = [str(entry[4][0]) for entry in found]
    if not (allowed := reachable(addresses, port, from_profile)):
        raise Refuse(refusals.private_address(host, addresses[0], grant.profile))
    # By address, so that the name cannot resolve to something else a second time.
    for address in allowed[:-1]:
        with contextlib.suppress(OSError):
            return await asyncio.wait_for(asyncio.open_connection(address, port), _CONNECT_TIMEOUT_S / 3)
    return await asyncio.open_connection(allowed[-1], port)


async def _pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    try:
        while data := await source.read(2**16):
            sink.write(data)
            await sink.drain()
        sink.write_eof()
    except OSError:
        sink.close()
