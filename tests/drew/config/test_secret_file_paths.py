import pytest

from drew.config.secrets import load_secrets
from drew.errors import DrewError


def test_a_secrets_file_may_be_in_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "token").write_text("abc\n")
    assert load_secrets({"GITHUB_TOKEN_FILE": "~/token"}, str(tmp_path / "secrets")).github_token == "abc"


def test_an_unknown_user_in_the_path_is_an_error_that_names_only_the_variable(tmp_path):
    with pytest.raises(DrewError, match="GITHUB_TOKEN_FILE starts with no known user's home folder") as raised:
        load_secrets({"GITHUB_TOKEN_FILE": "~no-such-user-here/token"}, str(tmp_path))
    assert "no-such-user-here" not in str(raised.value)
