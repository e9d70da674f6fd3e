"""What a format 1 ledger becomes, and how the file is replaced."""

import copy
import errno
import json
import shutil
from pathlib import Path

import msgspec
import pytest

from drew.errors import DrewError
from drew.host.paths import Paths
from drew.model.activity import BackingOff, Claimed, Cleaning, Launched, Stopping, Waiting
from drew.model.front_ends.origin import Terminal, ThreadId
from drew.model.prs.pr_key import PrKey
from drew.permissions.records import Record
from drew.slack.outgoing.posts import parts_of
from drew.wording.prs.watches import phase_words
from drew.wording.text import plain
from engine.store import format_1
from engine.store.archive import Archive
from engine.store.file_store import FileStore
from engine.store.ledger_file import local_posts, read_record, read_state
from tests.engine.store.folders import BUSY, QUIET, old_ledger, titled

each_folder = pytest.mark.parametrize("folder", [QUIET, BUSY], ids=["quiet", "busy"])


def copy_of(folder, tmp_path):
    return Paths(shutil.copytree(folder, tmp_path / "audit"))


@pytest.fixture
def paths(tmp_path):
    return copy_of(BUSY, tmp_path)


@pytest.fixture(scope="module")
def busy():
    return read_state(Paths(BUSY))


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*path, key))
    else:
        yield path


def with_leaf_changed(ledger, path):
    changed = holder = copy.deepcopy(ledger)
    for key in path[:-1]:
        holder = holder[key]
    value = holder[path[-1]]
    holder[path[-1]] = not value if isinstance(value, bool) else value * 2
    return changed


def test_no_field_is_lost():
    """The release's own types wrote this ledger, with every field set. A field is kept if changing it is noticed."""
    ledger = json.loads(Path(__file__).with_name("every_field_of_format_1.json").read_bytes())

    def migrated(ledger):
        try:
            return format_1.state_from(json.dumps(ledger).encode(), Paths(BUSY))
        except ValueError:
            return None

    unchanged = migrated(ledger)
    assert unchanged
    # Some fields exclude each other, so it is enough that one chat keeps each.
    fields = {path: path[2:] if path[0] == "chats" else path for path in leaves(ledger)}
    kept = {field for path, field in fields.items() if migrated(with_leaf_changed(ledger, path)) != unchanged}
    assert set(fields.values()) - kept == {("version",)}


def test_each_chat_goes_on_with_what_it_was_doing(busy):
    assert titled(busy, "saved").activity == Waiting("pause")
    assert titled(busy, "cleaning").activity == Cleaning()
    assert titled(busy, "claimed").run.stage == Claimed(told_of_outage=True)
    assert titled(busy, "stopping").run.stage == Stopping(was_launched=True)
    finishing = titled(busy, "finishing")
    assert finishing.run.stage == Launched(old_ledger(BUSY)["chats"][finishing.id]["run"]["token_hash"])
    outage = titled(busy, "outage")
    assert isinstance(outage.activity, BackingOff) and outage.activity.told == "pause" and not outage.inbox
    assert outage.activity.retry_at == outage.activity.since + 30


@each_folder
def test_chats_keep_their_sessions_spend_messages_and_watches(folder):
    old, new = old_ledger(folder), read_state(Paths(folder))
    assert list(new.chats) == list(old["chats"]) and new.spend_by_day == old["spend_by_day"]
    for chat in new.chats.values():
        was = old["chats"][chat.id]
        assert (chat.session.id, chat.session.exists) == (was["session_id"], was.get("has_session", False))
        assert (chat.budget.spent_usd, chat.budget.cap_usd) == (was["spend_usd"], was["cap_usd"])
        assert chat.workspace.saved_work == was.get("saved_work", "")
        assert [message.id for message in chat.pending] == [message["id"] for message in was.get("pending", ())]
        assert [(one.key.repo, one.pr) for one in chat.watches] == [("acme/shop", one["pr"]) for one in was["watches"]]


def test_watches_keep_their_offers_drives_and_words(busy):
    [offered], [red] = titled(busy, "/101").watches, titled(busy, "/102").watches
    assert (offered.offer.head, offered.offer.post_ref) == (offered.head.oid, "1799454975.622258")
    assert (red.due, red.drive.fix_attempts, red.brief.failed_checks) == ("event", {"test": 1}, ("test", "lint"))
    assert plain(phase_words(offered.detail)) == "is ready to merge"
    assert plain(phase_words(red.detail)).startswith("is red: test (http")


def test_waiting_posts_keep_their_ids_words_and_files(busy):
    for chat in busy.chats.values():
        if not isinstance(chat.origin, Terminal):
            parts = [parts_of(post, chat.id)[post.parts_sent] for post in chat.outbox.posts]
            was = old_ledger(BUSY)["chats"][chat.id].get("posts", [])
            assert [(part.mrkdwn, part.file) for part in parts] == [(one["text"], one.get("file", "")) for one in was]
            # An upload is found again by its file's id, and any other post by its own.
            assert [part.id for part in parts if not part.file] == [one["id"] for one in was if "file" not in one]


def test_an_upload_in_a_write_chat_keeps_its_footer():
    ledger = old_ledger(BUSY)
    chat = next(chat for chat in ledger["chats"].values() if chat["title"] == "fix the cart")
    footer = f"\ndrew: chat={chat['id']} prs=7,103"
    chat["posts"] = [{"id": "P", "text": footer, "file": "turns/0001/files/a.csv", "upload_id": "F1"}]
    [post] = format_1.state_from(json.dumps(ledger).encode(), Paths(BUSY)).chats[chat["id"]].outbox.posts
    assert [part.mrkdwn for part in parts_of(post, chat["id"])] == [footer] and post.upload_id == "F1"


@each_folder
def test_the_archive_and_the_turns_records_are_read_as_they_are(folder):
    paths = Paths(folder)
    archive = Archive(paths)
    [pointer] = folder.glob("archive/threads/*")
    chat = archive.chat_in(ThreadId(*pointer.name.split("-")))
    assert list(archive.ids()) == [chat.id] and chat.state == "done"
    assert archive.branches == {"acme/shop": dict.fromkeys(chat.work.pushes, chat.id)} and chat.work.pushes
    outcomes = list(folder.glob("chats/*/turns/*/outcome.json"))
    assert outcomes and all(read_record(paths.turn(path.parents[2].name, int(path.parent.name))) for path in outcomes)


def test_a_local_chats_filed_lines_are_read(busy):
    [(_, line)] = local_posts(Paths(BUSY), titled(busy, "local").id)
    assert line.startswith("The operator has paused DREW.")


@each_folder
def test_opening_writes_format_2_and_keeps_the_old_file(folder, tmp_path):
    paths = copy_of(folder, tmp_path)
    opened = FileStore(paths).load()
    assert old_ledger(paths.root)["version"] == 2
    assert FileStore(paths).load() == opened
    assert [path.read_bytes() for path in paths.root.glob("chats.format-*")] == [(folder / "chats.json").read_bytes()]


def test_a_second_upgrade_keeps_the_first_ones_copy_too(paths):
    FileStore(paths).load()
    empty = b'{"version": 1, "chats": {}}'
    paths.ledger.write_bytes(empty)
    FileStore(paths).load()
    assert (paths.root / "chats.format-1.json").read_bytes() == empty
    assert [path.read_bytes() for path in paths.root.glob("chats.format-1.*.json")] == [
        (BUSY / "chats.json").read_bytes()
    ]


@pytest.mark.parametrize(("name", "error"), [("chats.format-1.json", DrewError), ("chats.json", OSError)])
def test_an_upgrade_that_is_cut_short_is_done_again(paths, busy, monkeypatch, name, error):
    real_replace, original = Path.replace, paths.ledger.read_bytes()

    def replace(source, target):
        if target.name == name:
            raise OSError(errno.EIO, "Input/output error")
        return real_replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(error):
        patch.setattr(Path, "replace", replace)
        FileStore(paths).load()
    assert paths.ledger.read_bytes() == original

    assert FileStore(paths).load() == busy
    assert [path.read_bytes() for path in paths.root.glob("chats.format-*")] == [original]


@pytest.mark.parametrize(
    ("whole", "damaged"),
    [
        (b'"paused":true}', b'"paused":tr'),
        (b'"chats":', b'"chars":'),
        (b'"repo":"acme/shop"', b'"repo":7'),
        (b'"watches":[]', b'"watches":[[]]'),
        (b'"waiting_for":"pause"', b'"waiting_for":"rain"'),
        (b'"outage":{', b'"outage":[],"run":{'),
        (b'"spend_usd":0.012', b'"spend_usd":"some"'),
    ],
)
def test_a_damaged_ledger_is_named_and_neither_replaced_nor_copied(paths, whole, damaged):
    data = paths.ledger.read_bytes().replace(whole, damaged)
    paths.ledger.write_bytes(data)
    with pytest.raises(DrewError, match=r"chats\.json cannot be read .* It was left as it is"):
        FileStore(paths).load()
    assert paths.ledger.read_bytes() == data and not list(paths.root.glob("chats.format-*"))


def test_a_runner_of_that_release_can_still_report_a_pull_request_that_its_turn_opened():
    sent = b'{"type":"pr_opened","pr":{"link":{"repo":"acme/shop","number":7},"state":"open","branch":"drew/x"}}'
    assert msgspec.json.decode(sent, type=Record).pr.key == PrKey("acme/shop", 7)


def test_a_read_chat_in_which_a_non_writer_had_a_turn_is_marked(tmp_path):
    paths = copy_of(QUIET, tmp_path)
    assert not any(chat.used_by_non_writer for chat in read_state(paths).chats.values())
    for outcome in paths.root.glob("chats/*/turns/0001/outcome.json"):
        outcome.write_text(outcome.read_text().replace('"may_write": true', '"may_write": false'))
    chats = read_state(paths).chats.values()
    marked = [chat for chat in chats if chat.used_by_non_writer]
    assert marked and all(chat.capability == "read" for chat in marked)
