from drew.events.chats import ChatsImported
from drew.host.paths import Paths
from drew.turns.claiming import claim
from engine.store.chat_folders import read_chat_folder
from engine.store.ledger import Ledger
from tests.drew.factories import CONFIG, NOW, chat, message
from tests.sim.memory.store import MemoryDisk, MemoryStore


def test_a_backups_claimed_turn_has_begun_if_its_folder_has_since_expired(tmp_path):
    paths, claimed = Paths(tmp_path), claim(chat(), (message(),), "read", NOW)
    assert not read_chat_folder(paths, claimed).run_has_begun
    paths.chat(claimed.id).mkdir(parents=True)
    paths.expiry_note(claimed.id).write_text("1")
    assert read_chat_folder(paths, claimed).run_has_begun


def test_a_chat_that_returns_from_the_archive_uses_no_turn_number_that_its_folder_has(tmp_path):
    paths, archived = Paths(tmp_path), chat(turns=1)
    paths.turn(archived.id, 2).path.mkdir(parents=True)
    ledger = Ledger(MemoryStore(paths, MemoryDisk()), CONFIG, lambda: NOW)
    ledger.apply(ChatsImported([archived]))
    assert ledger.state.chats[archived.id].turns == 2
