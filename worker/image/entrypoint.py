"""One turn, from inside the sandbox: reach the gateway, prepare the checkout, run Claude Code, leave an exit record.

One file on the standard library, because it runs on any image with Python 3.9 or later. It guards nothing: the agent
runs as the same user. docs/architecture.md lists the variables that it reads.
"""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO

TOOLS = "Bash,Read,Edit,Write,Glob,Grep,Skill,Agent"
GATEWAY_PATIENCE_S = 60
LINGER_AFTER_RESULT_S = 3
GRACE_AFTER_INTERRUPT_S = 2
POLL_S = 0.1


class Ended(Exception):
    def __init__(self, ending: str, detail: str = "") -> None:
        self.ending, self.detail = ending, detail


class Turn:
    """Runs child processes under the turn's clock and its stop signal."""

    def __init__(self) -> None:
        self.start_clock("DREW_TIMEOUT_S")
        self.result_at = 0.0
        self._stopping = False
        signal.signal(signal.SIGTERM, self._on_stop)

    def start_clock(self, limit: str) -> None:
        self.deadline = time.monotonic() + float(os.environ[limit])

    def _on_stop(self, *_: object) -> None:
        self._stopping = True

    def wait(self, child: "subprocess.Popen[bytes]") -> None:
        # Popen.wait with a timeout polls, which would add up to 50 ms to every command.
        waiter = threading.Thread(target=child.wait, daemon=True)
        waiter.start()
        while waiter.is_alive():
            now = time.monotonic()
            lingering = self.result_at and now > self.result_at + LINGER_AFTER_RESULT_S
            if self._stopping or lingering or now > self.deadline:
                # SIGINT first: only then does the CLI report its cost and leave a session that resumes.
                for signum in (signal.SIGINT, signal.SIGKILL):
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(child.pid, signum)
                    waiter.join(GRACE_AFTER_INTERRUPT_S)
                raise Ended("stopped" if self._stopping else "exited" if lingering else "timeout")
            waiter.join(POLL_S)

    def run(self, *argv: str) -> "tuple[int, str]":
        with tempfile.TemporaryFile() as output:
            child = subprocess.Popen(
                argv, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.STDOUT, start_new_session=True
            )
            self.wait(child)
            return child.returncode, read_back(output)

    def git(self, *args: str) -> "str | None":
        code, output = self.run("git", *args)
        return output if code == 0 else None


def read_back(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace").strip()


def bridge(gateway: str) -> int:
    """Joins a free loopback port to the gateway's socket, for the programs that cannot speak to a socket file."""
    listener = socket.create_server(("127.0.0.1", 0))

    def pump(source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    def join(near: socket.socket) -> None:
        near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        give_up_at = time.monotonic() + GATEWAY_PATIENCE_S
        with near:
            # The engine may be restarting. Waiting for it hides that from git and gh, which never retry.
            while time.monotonic() < give_up_at:
                with socket.socket(socket.AF_UNIX) as far:
                    if far.connect_ex(gateway) == 0:
                        threading.Thread(target=pump, args=(near, far), daemon=True).start()
                        return pump(far, near)
                time.sleep(POLL_S)
        return None

    def accept() -> None:
        while True:
            threading.Thread(target=join, args=(listener.accept()[0],), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    return int(listener.getsockname()[1])


def point_tools_at_gateway(scratch: Path) -> None:
    # A socket's path may be only about 100 bytes long.
    sockets = scratch / "g"
    sockets.symlink_to(os.environ["DREW_GATEWAY_DIR"])
    address = f"127.0.0.1:{bridge(str(sockets / 'gateway.sock'))}"
    token = os.environ["DREW_TURN_TOKEN"]
    proxy = f"http://drew:{token}@127.0.0.1:{bridge(str(sockets / 'egress.sock'))}"
    (scratch / "config.yml").write_text(f'version: "1"\nhttp_unix_socket: {sockets / "gateway.sock"}\n')
    git_config = {
        f"url.http://{address}/git.insteadOf": os.environ["DREW_REMOTE"],
        f"http.http://{address}/.extraHeader": f"Authorization: Bearer {token}",
        "user.name": "DREW",
        "user.email": "drew@users.noreply.github.com",
        "push.autoSetupRemote": "true",
        "maintenance.auto": "false",
    }
    for index, (key, value) in enumerate(git_config.items()):
        os.environ.update({f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value})
    for name, value in (("https_proxy", proxy), ("http_proxy", proxy), ("no_proxy", "127.0.0.1,localhost,::1")):
        os.environ.update({name: value, name.upper(): value})
    os.environ.update(
        GIT_CONFIG_COUNT=str(len(git_config)),
        DREW_GATEWAY_URL=f"http://{address}",
        ANTHROPIC_BASE_URL=f"http://{address}",
        ANTHROPIC_API_KEY=token,
        GH_CONFIG_DIR=str(scratch),
        GH_TOKEN=token,
        GH_ENTERPRISE_TOKEN=token,
    )


def clone(turn: Turn) -> None:
    """`.git` appears whole or not at all, so a turn that is killed here leaves nothing half made."""
    staging = Path(".drew-clone")
    shutil.rmtree(staging, ignore_errors=True)
    code, output = turn.run("git", "clone", "--quiet", "--no-checkout", os.environ["DREW_REMOTE"], str(staging))
    if code:
        said = [line[len("remote: ") :] for line in output.splitlines() if line.startswith("remote: ")]
        raise Ended("unreachable" if "error: 503" in output else "clone_failed", " ".join(said) or output)
    (staging / ".git").rename(".git")
    staging.rmdir()


def fill_work_tree(turn: Turn) -> None:
    """Writes the files that are missing, and overwrites none."""
    turn.git("read-tree", "--index-output=.git/index.new", "HEAD")
    turn.run("env", "GIT_INDEX_FILE=.git/index.new", "git", "-c", "checkout.workers=0", "checkout-index", "-aqu")
    with contextlib.suppress(FileNotFoundError):
        Path(".git/index.new").rename(".git/index")


def switch_to(turn: Turn, branch: str, dirty: bool) -> str:
    """Follows the chat to a new branch once. After that the agent's own choice of branch stands."""
    marker = Path(".git/drew-branch")
    if branch == (marker.read_text() if marker.is_file() else ""):
        return ""
    name = branch or (turn.git("symbolic-ref", "--short", "refs/remotes/origin/HEAD") or "").partition("/")[2]
    if dirty or turn.git("switch", "--quiet", "--", name) is None:
        return f" This chat works on {name}, but it could not be checked out{' over your changes' * dirty}."
    marker.write_text(branch)
    return " This turn began by checking it out."


def catch_up(turn: Turn, branch: str, dirty: bool) -> str:
    remote = f"refs/remotes/origin/{branch}"
    counts = turn.git("rev-list", "--left-right", "--count", f"HEAD...{remote}")
    if counts is None:
        return "It is not on the remote."
    ahead, behind = map(int, counts.split()[-2:])
    if not ahead and not behind:
        return "It is at the remote head."
    # The newest commit here that the remote branch ever had, by its reflog. If it lost that, it was rewritten.
    once_shared = turn.git("merge-base", "--fork-point", remote, "HEAD") if ahead else None
    rewritten = once_shared is not None and turn.git("merge-base", "--is-ancestor", once_shared, remote) is None
    lead = "Someone rewrote the remote branch: never merge or push its old history. " * rewritten
    has_own_commits = ahead and once_shared != turn.git("rev-parse", "HEAD")
    if not dirty and not has_own_commits and turn.git("reset", "--quiet", "--keep", remote) is not None:
        return f"{lead}It was moved to the remote head."
    if not behind and not rewritten:
        return f"It has {ahead} unpushed commit(s)."
    return f"{lead}It has diverged from the remote, and local work was kept: {ahead} ahead, {behind} behind."


def prepare_checkout(turn: Turn, record: "dict[str, object]") -> str:
    """Returns what the agent needs to know about its checkout."""
    wanted = os.environ.get("DREW_BRANCH", "")
    stale, was_empty = "", not any(Path().iterdir())
    if Path(".git").exists():
        # No other process can be in this checkout, so a lock is a killed turn's.
        Path(".git/index.lock").unlink(missing_ok=True)
        # Protocol 0 needs one request to learn that nothing moved.
        if turn.git("-c", "protocol.version=0", "fetch", "--quiet", "--prune", "origin") is None:
            stale = " The fetch failed, so the remote may have moved."
    else:
        clone(turn)
        record["cloned"] = True
    if not Path(".git/index").exists():
        fill_work_tree(turn)
    # On files that were written this second, `git status` reads every one.
    is_new = record.get("cloned") and was_empty
    branch, dirty = (turn.git("branch", "--show-current") or "", False) if is_new else work_tree_status(turn)
    if switched := switch_to(turn, wanted, dirty):
        branch, dirty = work_tree_status(turn)
    changes = " There are uncommitted changes." * dirty
    return f"Checkout: branch {branch}. {catch_up(turn, branch, dirty)}{changes}{switched}{stale}"


def work_tree_status(turn: Turn) -> "tuple[str, bool]":
    lines = (turn.git("status", "--porcelain=v2", "--branch", "--untracked-files=no") or "").splitlines()
    branch = next((line.split()[-1] for line in lines if line.startswith("# branch.head ")), "(unknown)")
    return branch, any(line[:2] in ("1 ", "2 ", "u ") for line in lines)


def run_setup(turn: Turn, record: "dict[str, object]") -> str:
    """Once for each workspace, on a clock of its own. A turn goes on without it, and the next one tries again."""
    command, marker = os.environ.get("DREW_SETUP", ""), Path(".git/drew-setup")
    if not command or (marker.is_file() and marker.read_text() == command):
        return ""
    turn.start_clock("DREW_SETUP_TIMEOUT_S")
    try:
        code, output = turn.run("/bin/sh", "-ec", command)
    except Ended as ended:
        if ended.ending != "timeout":
            raise
        code, output = 1, "it ran out of time"
    turn.start_clock("DREW_TIMEOUT_S")
    if code == 0:
        marker.write_text(command)
        return ""
    record["setup_error"] = " ".join(output[-280:].split()) or f"exit code {code}"
    return f"[DREW] The repository's setup command failed, so tools may be missing. It said: {record['setup_error']}\n"


def where_files_are() -> str:
    """The Read tool needs whole paths, and only the sandbox knows them."""
    folder = Path(os.environ["DREW_ATTACHMENTS_DIR"])
    return f"[DREW] Attached files are in {folder}/.\n" if any(folder.iterdir()) else ""


def claude_command(scratch: Path) -> "list[str]":
    env = os.environ
    # The repository's own settings load, as on a laptop. These outrank them, so that they cannot redirect the model.
    pinned = {name: env[name] for name in ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY")}
    pinned.update(CLAUDE_CODE_USE_BEDROCK="0", CLAUDE_CODE_USE_VERTEX="0", ANTHROPIC_AUTH_TOKEN="")
    settings = scratch / "settings.json"
    settings.write_text(json.dumps({"env": pinned, "apiKeyHelper": "", "cleanupPeriodDays": 3650}))
    options = {
        "--resume" if env["DREW_SESSION_RESUME"] == "1" else "--session-id": env["DREW_SESSION_ID"],
        "--input-format": "stream-json",
        "--output-format": "stream-json",
        "--model": env["DREW_MODEL"],
        "--max-budget-usd": env["DREW_BUDGET_USD"],
        "--permission-mode": "bypassPermissions",
        "--append-system-prompt-file": env["DREW_SYSTEM_PROMPT_FILE"],
        "--system-prompt-snapshot": "off",
        "--setting-sources": "project",
        "--settings": str(settings),
        "--plugin-dir": env["DREW_PLUGIN_DIR"],
        "--mcp-config": env.get("DREW_MCP_CONFIG", ""),
        "--tools": TOOLS,
    }
    flags = [word for flag, value in options.items() if value for word in (flag, value)]
    return [env["DREW_CLAUDE"], "-p", "--verbose", "--strict-mcp-config", *flags]


def copy_stream(source: IO[bytes], transcript: Path, turn: Turn) -> None:
    with transcript.open("ab") as sink:
        for line in source:
            sink.write(line)
            sink.flush()
            with contextlib.suppress(ValueError, AttributeError):
                kind = json.loads(line).get("type")
                if kind == "result":
                    turn.result_at = time.monotonic()
                elif kind in ("assistant", "user"):
                    turn.result_at = 0


def run_claude(turn: Turn, message: str, scratch: Path, transcript: Path) -> "dict[str, object]":
    # `client_composed` keeps a leading "/" from being a CLI command, and "@path" from inlining a file.
    line = {"type": "user", "message": {"role": "user", "content": message}, "client_composed": True}
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stderr:
        stdin.write(json.dumps(line).encode() + b"\n")
        stdin.seek(0)
        child = subprocess.Popen(
            claude_command(scratch), stdin=stdin, stdout=subprocess.PIPE, stderr=stderr, start_new_session=True
        )
        copier = threading.Thread(target=copy_stream, args=(child.stdout, transcript, turn), daemon=True)
        copier.start()
        try:
            turn.wait(child)
        finally:
            copier.join(LINGER_AFTER_RESULT_S)
        return {"ending": "exited", "exit_code": child.returncode, "detail": read_back(stderr)[-2000:]}


def main(work: "Callable[[Turn, str, Path, Path], dict[str, object]]") -> None:
    turn = Turn()
    out = Path(os.environ["DREW_OUT_DIR"])
    (out / "started").touch()
    record: dict[str, object] = {}
    with tempfile.TemporaryDirectory(prefix="drew-", dir="/tmp") as scratch:
        try:
            point_tools_at_gateway(Path(scratch))
            record["checkout"] = checkout = prepare_checkout(turn, record)
            message = run_setup(turn, record) + Path(os.environ["DREW_MESSAGE_FILE"]).read_bytes().decode()
            record.update(
                work(turn, f"[DREW] {checkout}\n{where_files_are()}{message}", Path(scratch), out / "transcript.jsonl")
            )
        except Ended as ended:
            record.update(ending=ended.ending, detail=ended.detail[-2000:])
        except OSError as error:
            record.update(ending="not_started", detail=str(error))
    (out / "exit.tmp").write_text(json.dumps(record))
    (out / "exit.tmp").rename(out / "exit.json")


if __name__ == "__main__":
    main(run_claude)
