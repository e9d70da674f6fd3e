"""A review as people read it on GitHub. This is Markdown."""

from collections import Counter
from collections.abc import Sequence
from urllib.parse import quote

from drew.reviews.diff import lines_of
from drew.reviews.finding import SEVERITIES, Severity
from drew.reviews.history import EarlierFinding
from drew.reviews.markdown import code_span, contained, contained_line, fenced
from drew.reviews.markers import finding_marker, review_marker
from drew.reviews.placement import Placed
from drew.reviews.plan import Plan
from drew.text import count

_MOST_LISTED = 25
_LONGEST_OPEN_EVIDENCE_LINES = 8


def review_body(plan: Plan, repo_url: str, head: str) -> str:
    apart = [_in_summary(placed, repo_url) for placed in plan.in_summary]
    return _paragraphs(
        contained(plan.summary),
        _new_findings(plan),
        *(["### Findings that have no inline comment", "\n\n---\n\n".join(apart)] if apart else []),
        _earlier_findings("Fixed since the last review", plan.fixed),
        _earlier_findings("Still open from an earlier review", plan.still_open),
        f"<sub>{_scope(plan, repo_url, head)}</sub>",
        review_marker(plan.record),
    )


def inline_body(placed: Placed) -> str:
    finding = placed.finding
    part = "" if placed.is_anchored_whole else f"This is about {lines_named(placed)}."
    return _paragraphs(
        _headline(placed),
        part,
        contained(finding.problem),
        _evidence(finding.evidence),
        _replacement(placed),
        finding_marker(placed.id),
    )


def lines_named(placed: Placed) -> str:
    first, last = placed.finding.line, placed.finding.end_line
    lines = f"line {first}" if first == last else f"lines {first} to {last}"
    return f"{lines} of the old file" if placed.finding.side == "old" else lines


def location(placed: Placed) -> str:
    first, last = placed.finding.line, placed.finding.end_line
    return placed.file.path + ("" if not first else f":{first}" if first == last else f":{first}-{last}")


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


def _headline(placed: Placed) -> str:
    return f"**{placed.finding.severity.capitalize()}:** {contained_line(placed.finding.title)}"


def _tally(severity: Severity, number: int) -> str:
    return count(number, severity) if severity in ("blocker", "question") else f"{number} {severity}"


def _new_findings(plan: Plan) -> str:
    if not plan.findings:
        return "**No new findings.**" if plan.reviewed_head or plan.repeats else "**No findings.**"
    numbers = Counter(placed.finding.severity for placed in plan.findings)
    total = count(len(plan.findings), "new finding" if plan.reviewed_head else "finding")
    tally = ", ".join(_tally(severity, numbers[severity]) for severity in SEVERITIES if numbers[severity])
    listed = "\n".join(f"- {_headline(placed)} ({code_span(location(placed))})" for placed in plan.inline)
    return _paragraphs(f"**{total}** ({tally})", listed)


def _in_summary(placed: Placed, repo_url: str) -> str:
    finding = placed.finding
    link = f"{repo_url}/blob/{placed.file.commit}/{quote(placed.file.path)}"
    if finding.line and placed.file.lines is not None:
        # Without `plain`, GitHub renders a Markdown file and has no lines to go to.
        link += f"?plain=1#L{finding.line}" + (f"-L{finding.end_line}" if finding.end_line > finding.line else "")
    side = " before this change" if finding.side == "old" else ""
    return _paragraphs(
        _headline(placed),
        f"In [{code_span(location(placed))}]({link}){side}.",
        contained(finding.problem),
        _evidence(finding.evidence),
        _replacement(placed),
    )


def _evidence(evidence: str) -> str:
    if not evidence.strip():
        return ""
    text = contained(evidence)
    if text.count("\n") >= _LONGEST_OPEN_EVIDENCE_LINES:
        return _paragraphs("<details><summary>Evidence</summary>", text, "</details>")
    return _paragraphs("**Evidence**", text)


def _replacement(placed: Placed) -> str:
    if placed.finding.replacement is None:
        return ""
    lines = lines_of(placed.finding.replacement)
    if placed.is_anchored_whole:
        return fenced(lines, "suggestion")
    if not lines:
        return f"Suggested fix: delete {lines_named(placed)}."
    return _paragraphs(f"Suggested text for {lines_named(placed)}:", fenced(lines))


def _earlier_findings(heading: str, findings: Sequence[EarlierFinding]) -> str:
    lines = [
        f"- [{each.severity.capitalize()}]({each.url}): {contained_line(each.title)} ({code_span(each.path)})"
        for each in findings[:_MOST_LISTED]
    ]
    if len(findings) > _MOST_LISTED:
        lines.append(f"- and {len(findings) - _MOST_LISTED} more")
    return _paragraphs(f"**{heading}**", "\n".join(lines)) if lines else ""


def _scope(plan: Plan, repo_url: str, head: str) -> str:
    text = f"DREW reviewed {plan.commit[:7]}"
    if plan.reviewed_head not in ("", plan.commit):
        # Two dots compare the two commits themselves, which is right after a force-push too.
        changes = f"{repo_url}/compare/{plan.reviewed_head}..{plan.commit}"
        text += f", for [what changed since {plan.reviewed_head[:7]}]({changes})"
    text += "."
    if head != plan.commit:
        text += f" The branch has since moved on to {head[:7]}, which this review does not cover."
    if made := sum(bool(repeat.of.url and not repeat.of.finding_id) for repeat in plan.repeats):
        text += f" It left out {count(made, 'finding')} that others have already made."
    return text
