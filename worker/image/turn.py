"""One turn, from inside the sandbox: reach the gateway, prepare the checkout, run Claude Code, leave an exit record."""

import contextlib
import json
import os
import tempfile
from pathlib import Path

from worker.image.checkout.copying import copy_workspace
from worker.image.checkout.further import further_repos, preparing
from worker.image.checkout.prepare import prepare_checkout
from worker.image.checkout.survey import survey_checkout
from worker.image.claude.head_start import HeadStart
from worker.image.disk_brake import start_disk_brake
from worker.image.environment.activation import activation_line, is_automatic
from worker.image.environment.own_image import adapt_to_image
from worker.image.environment.receiving import add_install_command, prepare_environment
from worker.image.network.company_ca import trust_company_ca
from worker.image.network.gateway_link import point_tools_at_gateway
from worker.image.saving.names import bundles_of
from worker.image.services_client import Services
from worker.image.supervisor import CannotGoOn, Supervisor
from worker.image.waiting import has_message, wait_for_message


def attachments_line() -> str:
    """The Read tool needs absolute paths, and only the sandbox knows where the folder is mounted."""
    folder = Path(os.environ["DREW_ATTACHMENTS_DIR"])
    return f"[DREW] Attached files are in {folder}/.\n" if any(folder.iterdir()) else ""


def bundles_line() -> str:
    """All of them, since nobody knows whether an earlier turn took the one that it was told of."""
    bundles = bundles_of(Path(os.environ["DREW_SAVED_DIR"]))
    names = ", ".join(f"$DREW_SAVED_DIR/{bundle.name}" for bundle in bundles)
    return f"[DREW] Git bundles of unpushed work from this chat's earlier checkouts: {names}.\n" if bundles else ""


def first_repo_line() -> str:
    return f"[DREW] That is the checkout of {os.environ['DREW_REPO']}, in {Path.cwd()}, where you start.\n"


def run_doctor_command(supervisor: Supervisor) -> str:
    """Runs the command of a turn that `drew doctor` started. Returns why it failed, or an empty string."""
    command = os.environ["DREW_PROBE"]
    if os.environ.get("DREW_ONLY_PROBES"):
        raise CannotGoOn("exited", supervisor.run("/bin/sh", "-c", activation_line() + command)[1])
    return supervisor.run_script(activation_line() + command, most_chars=400) if command else ""


def run_turn() -> None:
    supervisor = Supervisor()
    out = Path(os.environ["DREW_OUT_DIR"])
    # Without its message, this is a sandbox that waits for its turn, and leaves no trace until that has begun.
    if has_begun := has_message():
        (out / "started").touch()
    record: dict[str, object] = {}
    with (
        tempfile.TemporaryDirectory(prefix="drew-", dir="/tmp") as scratch,
        contextlib.closing(HeadStart(supervisor, Path(scratch))) as head_start,
    ):
        try:
            about_copy = copy_workspace(supervisor)
            if further := further_repos():
                os.environ["DREW_REPOS_DIR"] = str(further[0].folder.parents[1])
            point_tools_at_gateway(Path(scratch), further)
            trust_company_ca(Path(scratch))
            adapt_to_image()
            if is_automatic() or any(is_automatic(repo.variables) for repo in further):
                add_install_command(Path(scratch, "commands"))
            survey = None if has_begun else survey_checkout(supervisor)
            head_start.begin()
            if not has_begun:
                wait_for_message(supervisor)
                has_begun = True
                (out / "started").touch()
            start_disk_brake()
            services = Services(record)
            with preparing(further) as preparations:
                header = prepare_checkout(supervisor, record, survey=survey) + (first_repo_line() if further else "")
                if is_automatic():
                    header += prepare_environment(supervisor, record)
                header += about_copy + attachments_line()
                if record.get("cloned") or os.environ["DREW_SESSION_RESUME"] != "1":
                    header += bundles_line()
                header += "".join(preparation.finish(supervisor, record) for preparation in preparations)
            header += services.wait(supervisor)
            record["probe_error"] = run_doctor_command(supervisor)
            message = Path(os.environ["DREW_MESSAGE_FILE"]).read_bytes().decode()
            record.update(head_start.claude().answer(header + message))
            services.note_exits()
        except CannotGoOn as ended:
            record.update(ending=ended.ending, detail=ended.detail[-2000:])
        except OSError as error:
            record.update(ending="not_started", detail=str(error))
    if has_begun:
        (out / "exit.tmp").write_text(json.dumps(record))
        (out / "exit.tmp").rename(out / "exit.json")
