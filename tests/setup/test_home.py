import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from crows_cli.home import Home, Running
from crows_shared.errors import Refusal

FLOCK = Running(7, "http://127.0.0.1:1", "nats://127.0.0.1:2", private=False)
HOLDER = f"""
from crows_cli.home import Home, Running
home = Home(sys.argv[1])
locked = home.try_lock()
home.announce({FLOCK!r})
print(locked)
"""


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_new_home_is_private_and_ignored_by_git(tmp_path):
    home = Home(tmp_path / "deep" / "home")
    assert mode(home.path) == 0o700
    assert (home.path / ".gitignore").read_text() == "*\n"


def test_a_folder_with_another_use_is_left_alone_but_its_secrets_are_hidden(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    tmp_path.chmod(0o755)
    Home(tmp_path).secret("token")
    assert mode(tmp_path) == 0o755
    assert not (tmp_path / ".gitignore").exists()
    assert mode(tmp_path / "secrets") == 0o700
    assert (tmp_path / "secrets/.gitignore").read_text() == "*\n"


@pytest.mark.parametrize("path", ["file", "file/home"])
def test_a_file_in_the_way_is_refused(tmp_path, path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(Refusal, match=r"not a (folder|directory).*CROWS_HOME"):
        Home(tmp_path / path)
    assert (tmp_path / "file").read_text() == "mine"


@pytest.mark.skipif(os.geteuid() == 0, reason="root can write anywhere")
@pytest.mark.parametrize("path", [".", "home"])
def test_an_unwritable_place_is_refused(tmp_path, path):
    tmp_path.chmod(0o500)
    with pytest.raises(Refusal, match="permission denied"):
        Home(tmp_path / path)


def test_commands_racing_for_a_secret_agree_on_it(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        (secret,) = set(pool.map(lambda _: Home(tmp_path / "home").secret("boss"), range(8)))
    assert secret[0].isalpha()
    assert secret != Home(tmp_path / "home").secret("owner")
    assert mode(tmp_path / "home/secrets/boss") == 0o600


def test_an_emptied_secret_is_never_used(tmp_path):
    home = Home(tmp_path)
    (home.folder("secrets") / "token").write_text("\n")
    with pytest.raises(Refusal, match="is empty"):
        home.secret("token")


def test_one_command_holds_a_home_until_it_unlocks(tmp_path):
    first, second = Home(tmp_path), Home(tmp_path)
    assert first.try_lock()
    assert not second.try_lock()
    assert second.running() is None
    first.announce(FLOCK._replace(url=""))
    first.announce(FLOCK)
    assert second.running() == first.running() == FLOCK
    first.unlock()
    assert second.running() is None
    assert second.try_lock()
    second.unlock()


def test_a_killed_holder_leaves_neither_lock_nor_announcement(tmp_path, command):
    holder, locked = command(HOLDER, tmp_path)
    home = Home(tmp_path)
    assert (locked, home.running(), home.try_lock()) == ("True", FLOCK, False)
    holder.kill()
    holder.wait()
    assert home.try_lock()
    assert home.running() is None
    home.unlock()
