"""`make bench`, or `python -m tests.bench NAME…` for some of it. It prints the rows of docs/performance.md."""

import asyncio
import sys

from tests.bench import against_release, console, cost, environments, latency, runners, scale
from tests.rig import programs

BENCHMARKS = [
    *(latency.warm_reply, latency.first_mention, latency.large_repository, latency.eyes_and_stop, latency.webhook),
    *(latency.correction, latency.prompt_cache, latency.burst, environments.prepared_environment),
    *(scale.stored_chats, scale.watches, scale.slack_catch_up, scale.memory),
    *(cost.pr_cost, console.console, runners.runners, against_release.against_release),
]

programs.forget_machine_settings()
if why_not := programs.why_no_docker():
    sys.exit(f"The benchmarks run turns in Docker, and {why_not}.")
print("| Measure | Median, p95 | Target | |\n|---|---|---|---|")
for benchmark in BENCHMARKS:
    if benchmark.__name__ in sys.argv[1:] or not sys.argv[1:]:
        asyncio.run(benchmark())
