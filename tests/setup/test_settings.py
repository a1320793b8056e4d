import pytest

from crows_shared import settings
from crows_shared.errors import Refusal


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_dotenv_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (path := tmp_path / ".env").write_bytes(
        "CROWS_FLOCK_CAP=7\r\n# café\r\nCROWS_MODEL=\r\n".encode(encoding)
    )
    assert settings.load({}, path) == settings.Settings(flock_cap=7)


def test_the_environment_wins_unless_it_is_blank(tmp_path):
    (path := tmp_path / ".env").write_text("CROWS_FLOCK_CAP=7\nCROWS_MAX_ITEMS=3\n")
    loaded = settings.load({"CROWS_FLOCK_CAP": "2", "CROWS_MAX_ITEMS": " "}, path)
    assert (loaded.flock_cap, loaded.max_items) == (2, 3)


def test_an_empty_dotenv_sets_nothing(tmp_path):
    (path := tmp_path / ".env").touch()
    assert settings.load({}, path) == settings.Settings()


def test_a_bad_value_names_its_variable(tmp_path):
    with pytest.raises(Refusal, match="CROWS_FLOCK_CAP must be a whole number"):
        settings.load({"CROWS_FLOCK_CAP": "0"}, tmp_path / ".env")


def test_a_named_env_file_replaces_the_one_in_the_working_folder_and_must_exist(tmp_path):
    (tmp_path / ".env").write_text("CROWS_FLOCK_CAP=2")
    named = {"CROWS_ENV_FILE": str(tmp_path / "other")}
    with pytest.raises(Refusal, match="other does not exist"):
        settings.load(named, tmp_path / ".env")
    (tmp_path / "other").write_text("CROWS_FLOCK_CAP=3")
    assert settings.load(named, tmp_path / ".env").flock_cap == 3
