import pytest

from drew.errors import DrewError
from worker.network.certificates import CA_VARIABLES, named_ca_files, read_ca_file, trusted_bundle


@pytest.fixture(autouse=True)
def no_ca_variables(monkeypatch):
    for variable in CA_VARIABLES:
        monkeypatch.delenv(variable, raising=False)


def test_a_ca_file_may_be_in_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CURL_CA_BUNDLE", "~/ca.pem")
    assert named_ca_files() == {tmp_path / "ca.pem": "CURL_CA_BUNDLE"}


def test_an_unknown_user_in_the_path_is_reported_and_leaves_the_other_authorities_trusted(monkeypatch):
    before = trusted_bundle()
    monkeypatch.setenv("CURL_CA_BUNDLE", "~no-such-user-here/ca.pem")
    assert trusted_bundle() == before
    [(path, variable)] = named_ca_files().items()
    with pytest.raises(DrewError, match=r"CURL_CA_BUNDLE names ~no-such-user-here/ca\.pem, which cannot be read"):
        read_ca_file(variable, path)
