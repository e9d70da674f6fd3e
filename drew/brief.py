"""What the agent is told about a watch event."""

from drew.chat import WATCHER, Message
from drew.config import Config
from drew.feedback import feedback_key
from drew.phase import Standing, fingerprint
from drew.slack_text import to_plain
from drew.snapshot import Comment, Snapshot
from drew.watch import Brief, Cause, Watch

_MOST_COMMENTS = 30
_LONGEST_COMMENT_CHARS = 3000
_MOST_LOGS = 5


def brief_for(pr: Snapshot, standing: Standing, reason: str, config: Config) -> Brief:
    """Names of checks and people are GitHub's text too, so the reason goes in the quoted part."""
    shown, rest = standing.feedback[:_MOST_COMMENTS], standing.feedback[_MOST_COMMENTS:]
    text = f"Pull request #{pr.number} is in the phase `{standing.phase}` at commit {pr.head}."
    verdict = config.drive.verdict
    if standing.cause == "verdict" and verdict and verdict.workflow:
        text += f" There is no verdict for this commit: re-trigger the workflow {verdict.workflow} on {pr.branch}."
    failed = standing.checks if standing.phase == "red" else ()
    return Brief(
        text=text,
        quoted="\n\n".join([f"#{pr.number} {to_plain(reason)}.", *map(_comment, shown)]),
        feedback=tuple(map(feedback_key, shown)),
        failed_checks=tuple(dict.fromkeys(check.name for check in failed)),
        log_jobs={check.name: check.job_id for check in failed[:_MOST_LOGS] if check.job_id},
        fingerprint_after=fingerprint(pr, standing, (*standing.asking, *rest)),
    )


def _comment(comment: Comment) -> str:
    place = f" on {comment.place}" if comment.place else ""
    cut = "\n[cut: read the rest on GitHub]" if len(comment.body) > _LONGEST_COMMENT_CHARS else ""
    return f"{comment.author.login}{place} ({comment.url}):\n{comment.body[:_LONGEST_COMMENT_CHARS]}{cut}"


def due_message(watch: Watch, turn_number: int, now: float) -> Message:
    assert watch.brief and watch.due
    stalled = "It has stalled: nothing has moved for a while. " if watch.due == "wake" else ""
    return Message(
        id=f"watch:{turn_number}",
        author=WATCHER,
        text=f"{watch.brief.text} {stalled}Use the /shepherd skill.",
        quoted=watch.brief.quoted,
        at=now,
        may_write=True,
        cause=Cause(watch.due, watch.pr, watch.fingerprint, watch.brief.feedback, watch.brief.log_jobs),
    )


def merged_message(watch: Watch, base: str, now: float) -> Message:
    return Message(
        id=f"merged:{watch.pr}",
        author=WATCHER,
        text=(
            f"Pull request #{watch.pr} (branch {watch.branch}) has merged into {base}. Advance each watched pull "
            "request that was stacked on it, and leave the others alone. Use the /shepherd skill."
        ),
        at=now,
        may_write=True,
        cause=Cause("merged", watch.pr),
    )


def log_tail(log: str) -> str:
    """What follows a job's last error is the runner cleaning up."""
    lines = [line.partition("Z ")[2] if line[10:11] == "T" and "Z " in line[:32] else line for line in log.splitlines()]
    last_error = max((index for index, line in enumerate(lines) if "##[error]" in line), default=len(lines))
    return "\n".join(line[:400] for line in lines[: last_error + 1][-80:])
