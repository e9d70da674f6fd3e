"""The messages here have the shapes in which those services post."""

import itertools

import pytest
from msgspec.structs import replace

from drew.events.turns import EngineStarted
from drew.model.chat import with_work
from drew.model.front_ends.origin import SlackThread, ThreadId
from drew.model.front_ends.slack import KnownChannel
from drew.model.prs.watch import Push
from drew.model.routines.routine import RoutineId
from drew.schedules.events import RoutinePauseSet
from drew.slack.alerts import Alert, AlertHeard, bot_message
from drew.slack.channels import Found
from drew.slack.events import ChannelsFound
from drew.slack.incoming.bots import Bot
from tests.drew.factories import NOW, after, watching
from tests.drew.triggers.factories import CHANNEL, config_with, started

DATADOG = Bot("B0DATADOG1", "Datadog", "A0DATADOG1", "U0DATADOG1")


def card(title, **more):
    return {"text": "", "attachments": [{"title": title, "title_link": "https://monitors.example/1", **more}]}


def section(text):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}}


class Channel:
    def __init__(self, *chats, also=(), **keys):
        self.config = config_with({"on": "slack_message", "from": "datadog", **keys}, *also)
        self.state = started(self.config, *chats)
        self._numbers = itertools.count(1)

    def gets(self, raw, bot=DATADOG, at=NOW):
        """Whether it starts a run."""
        runs = len(self.state.routines.runs)
        raw = {"ts": f"{at:.0f}.{next(self._numbers):06}", "bot_id": bot.id} | raw
        if message := bot_message(raw, CHANNEL):
            self.state = after(self.state, *[AlertHeard(Alert(message, bot))] * 2, config=self.config, now=at)
        return len(self.state.routines.runs) > runs


@pytest.mark.parametrize(
    ("match", "raw", "fires"),
    [
        ("^Triggered: .*latency$", card("Triggered: checkout latency", text="p99 &gt; 2s"), True),
        ("p99 > 2s", card("Triggered: checkout latency", text="p99 &gt; 2s"), True),
        ("monitors.example/1", card("Triggered: checkout latency"), True),
        ("payments", card("Triggered: checkout latency"), False),
        ("checkout", card("Recovered: checkout latency"), False),
        ("", card("[P1] [Recovered on {host:a}] disk"), False),
        ("", card("CloudWatch Alarm | disk | OK"), False),
        ("", card("CloudWatch Alarm | disk | OK -> ALARM"), True),
        ("recovered", card("Recovered: checkout latency"), True),
        (r"\[firing", {"subtype": "bot_message", "username": "AlertManager", **card("[FIRING:2] DiskFull")}, True),
        ("", {"subtype": "bot_message", **card("[RESOLVED] DiskFull")}, False),
        ("", {**card("[OK] DiskFull"), "text": "<!here>"}, False),
        ("", card("[FIRING:1, RESOLVED:1] DiskFull", text="**Resolved**: one of them"), True),
        ("", {"text": "Resolved address lookups are slow"}, True),
        (
            "KeyError",
            {"text": "[shop] error", "blocks": [section(":red_circle: <https://s.example|*KeyError*>")]},
            True,
        ),
        ("", {"blocks": [section(":white_check_mark: *Resolved: error rate*")]}, False),
        ("urgency: high", {"attachments": [{"blocks": [section("*Urgency:* High")]}]}, True),
        ("service: shop", {"attachments": [{"fields": [{"title": "Service", "value": "shop"}]}]}, True),
        ("down", {"attachments": [{"fallback": "shop is down"}]}, True),
        ("", {"text": "Acknowledged", "thread_ts": "1.1"}, False),
        ("", {"text": "It is back", "thread_ts": "1.1", "subtype": "thread_broadcast"}, True),
        ("", {"text": "has joined the channel", "subtype": "channel_join"}, False),
        ("", {"text": "From before the trigger", "ts": f"{NOW - 1:.6f}"}, False),
    ],
)
def test_which_messages_are_alerts(match, raw, fires):
    assert Channel(match=match).gets(raw) == fires


PAGERDUTY = "*<https://acme.pagerduty.com/incidents/Q1|[FIRING:1] checkout is down>*\n:tornado: *Urgency:* High"


@pytest.mark.parametrize(
    ("match", "text"),
    [
        ("^Triggered: checkout", ":rotating_light: :fire: *Triggered: checkout*"),
        ("^Triggered #", "⚠️ <!here> _Triggered #123_: checkout"),
        (r"^\[FIRING", f":red_circle: {PAGERDUTY}"),
        (r"^\[FIRING", f":large_yellow_circle: {PAGERDUTY}"),
        ("^:fire:", ":fire: checkout"),
        ("", "#12: [Prometheus]: checkout is down\nStatus: Open\nAcknowledged: no"),
        ("", "SocketError\nClosed: connection reset"),
        ("", "Closed connections are above 100"),
        ("", ":large_green_circle: Deployed checkout"),
        ("incident .* resolved", "Incident #123 was resolved"),
        (r"\[ok\]", "[OK] checkout"),
        ("", "Recovery: failed on db1"),
        ("^recovery", "RECOVERY: checkout on web1 is OK"),
        ("monitor is up", "Monitor is UP: checkout"),
        (r"\back(?:nowledged)?\b|\bclosed", "Acknowledged #123"),
    ],
)
def test_an_alert_fires_whatever_decorates_it_and_a_follow_up_does_if_match_asks_for_it(match, text):
    assert Channel(match=match).gets({"text": text})


@pytest.mark.parametrize("match", ["", "checkout|unresolved|connection closed"])
@pytest.mark.parametrize(
    "text",
    [
        "Resolved <https://acme.pagerduty.com/incidents/Q1|#123>: checkout",
        ":eyes: Acknowledged #123: checkout",
        "Acknowledged",
        "RECOVERY: checkout on web1 is OK",
        "Monitor is UP: checkout",
        "Resolved by <@U1> (checkout)",
        f":large_green_circle: {PAGERDUTY}",
        "Incident #123 was resolved: checkout",
        'Ada Lovelace acknowledged alert <https://opsg.in/a/1|#12> "checkout"',
        'System closed alert #12 "checkout"',
        "✅ [RESOLVED:2] checkout",
        "Production\n[RESOLVED] checkout",
        "<!subteam^S1|@on-call> :white_check_mark: Recovered: checkout",
        'OK: "checkout" in EU (Ireland)',
    ],
)
def test_a_follow_up_starts_nothing(match, text):
    assert not any(Channel(match=match).gets(raw) for raw in ({"text": text}, {"attachments": [{"text": text}]}))


@pytest.mark.parametrize("typed", ["Datadog", "@data dog", "Datadog APP", "B0DATADOG1", "a0datadog1", "<@U0DATADOG1>"])
def test_only_the_bot_that_slack_knows_by_that_name_or_id_is_heard(typed):
    channel, alert = Channel(**{"from": typed}), {"text": "down", "username": "Datadog"}
    assert not channel.gets(alert, Bot("B2", "incoming-webhook", "A0F7XDUAZ"))
    assert not channel.gets(alert, Bot("B3"))
    assert channel.gets(alert)
    assert not channel.gets(alert, Bot("B4", "Datadog", "A4"))


def test_an_apps_webhooks_are_one_sender_and_legacy_webhooks_are_not():
    channel = Channel()
    assert channel.gets({"text": "a"}) and channel.gets({"text": "b"}, Bot("B2", "Datadog", DATADOG.app_id))
    channel, legacy = Channel(), Bot("B1", "Datadog", "A0F7XDUAZ")
    assert channel.gets({"text": "a"}, legacy) and not channel.gets({"text": "b"}, replace(legacy, id="B2"))


def test_a_thread_has_one_run_whatever_is_edited_or_repeated_and_however_many_triggers_fit():
    channel, ts = (
        Channel(match="down", also=[{"on": "slack_message", "from": "Datadog", "match": "shop"}]),
        f"{NOW + 1:.6f}",
    )
    assert not channel.gets({"ts": ts, "text": "Loading"})
    assert channel.gets({"ts": ts, "text": "shop is down"})
    assert not channel.gets({"ts": ts, "text": "shop is down: acknowledged"})
    assert not channel.gets({"ts": ts, "text": "shop: acknowledged"})
    assert not channel.gets({"text": "down again", "thread_ts": ts, "subtype": "thread_broadcast"}, at=NOW + 9)
    assert [run.thread_ts for run in channel.state.routines.runs] == [ts]


@pytest.mark.parametrize(("first", "then"), [("#alerts", CHANNEL), (CHANNEL, "#alerts"), ("#alerts", "#incidents")])
@pytest.mark.parametrize("is_same", [True, False])
def test_a_trigger_begins_again_in_another_channel_and_not_when_its_own_is_respelled(first, then, is_same):
    channel, routine = Channel(), RoutineId("trigger", "alerts-datadog")

    def start(typed, found, capability):
        table = {"on": "slack_message", "from": "datadog", "capability": capability}
        channel.config = config_with(table, slack={"channels": [typed]})
        looked_up = ChannelsFound({typed: Found(KnownChannel(found, "alerts"))}, since=NOW)
        channel.state = after(channel.state, EngineStarted(), looked_up, config=channel.config)

    start(first, CHANNEL, "write")
    assert channel.gets({"text": "down"})
    channel.state = after(channel.state, RoutinePauseSet(routine, paused=True), config=channel.config)
    found = CHANNEL if is_same else "C0000000002"
    start(then.replace(CHANNEL, found), found, "read")
    assert channel.state.routines.of(routine).paused == ("operator" if is_same else None)
    assert [(run.channel, run.capability) for run in channel.state.routines.runs] == [(then, "read")] * is_same


def test_a_storm_has_one_line_however_long_it_lasts():
    channel = Channel(max_per_hour=2)
    fired = [channel.gets({"text": "down"}, at=NOW + minute * 60) for minute in range(0, 180, 10)]
    assert (sum(fired), len(channel.state.routines.notices)) == (6, 1)
    assert [channel.gets({"text": "down"}, at=NOW + 86400) for _ in range(3)] == [True, True, False]
    assert len(channel.state.routines.notices) == 2


@pytest.mark.parametrize(
    ("text", "fires"),
    [
        ("Opened: <https://github.com/Acme/shop/pull/1|Fix the cart>", False),
        ("Build failed on drew/cart.", False),
        ("Shared <https://acme.slack.com/archives/C1/p11>", False),
        ("Opened: <https://github.com/acme/shop/pull/12|Other work> on drew/cart-2", True),
    ],
)
def test_a_report_on_drews_own_work_is_no_alert(text, fires):
    working = with_work(watching(), pushes={"drew/cart": Push("a", "b", NOW, NOW)})
    origin = SlackThread(ThreadId(CHANNEL, "1.1"), "https://acme.slack.com/archives/C1/p11")
    channel, raw = Channel(replace(working, origin=origin)), {"text": text, "ts": f"{NOW + 1:.6f}"}
    assert channel.gets(raw) == fires
    channel.state = replace(channel.state, chats={})
    assert not channel.gets(raw)
