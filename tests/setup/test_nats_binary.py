import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from crows_cli import nats_binary, programs
from crows_cli.nats_binary import find
from crows_shared.errors import Refusal
from crows_shared.settings import Settings

DEBIAN = {"ID": "debian", "VERSION_CODENAME": "bookworm"}


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def server(folder, version):
    return script(folder / "nats-server", f"echo nats-server: v{version}")


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}/first:{tmp_path}/second")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(nats_binary, "SYSTEM_FOLDER", str(tmp_path / "sbin"))
    monkeypatch.setattr(programs, "system", dict)


def test_the_setting_wins_over_path(tmp_path):
    server(tmp_path / "first", "2.12.0")
    chosen = server(tmp_path / "mine", "2.10.0")
    assert find(Settings(nats_server=str(chosen))) == chosen


@pytest.mark.parametrize("folder", ["second", "sbin", "cache/so-many-crows"])
def test_an_old_server_on_path_is_passed_over(tmp_path, folder):
    server(tmp_path / "first", "2.9.10")
    good = server(tmp_path / folder, "2.10.27")
    assert find(Settings()) == good


def test_an_old_server_in_the_setting_is_skipped_aloud(tmp_path, capsys):
    good = server(tmp_path / "first", "2.14.5")
    assert find(Settings(nats_server=str(server(tmp_path / "mine", "2.9.10")))) == good
    assert "version 2.9.10" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["missing", "first", "plain", "other"])
def test_a_setting_that_names_no_server_is_refused(tmp_path, name):
    server(tmp_path / "first", "2.12.0")
    (tmp_path / "plain").write_text("text")
    script(tmp_path / "other", "echo other 9.9.9")
    with pytest.raises(Refusal, match=f"CROWS_NATS_SERVER names .*/{name},"):
        find(Settings(nats_server=str(tmp_path / name)))


def test_a_mac_is_told_the_one_command_to_run(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(Refusal, match=r"brew install nats-server$"):
        find(Settings())


def test_commands_racing_on_debian_fetch_once(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(programs, "system", lambda: DEBIAN)
    packaged = server(tmp_path / "package", "2.10.27")
    script(tmp_path / "first/apt-get", "echo bookworm file:/mirror")
    script(tmp_path / "first/dpkg-deb", f'/bin/mkdir -p "$2/usr/sbin" && /bin/cp "{packaged}" "$2/usr/sbin"')
    with ThreadPoolExecutor(4) as pool:
        (found,) = set(pool.map(find, [Settings()] * 4))
    assert found == tmp_path / "cache/so-many-crows/nats-server"
    assert found.read_text() == packaged.read_text()
    assert capsys.readouterr().err.count("Unpacking Debian's signed") == 1


def test_a_failed_fetch_quotes_apt_and_leaves_no_binary(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "system", lambda: DEBIAN)
    script(tmp_path / "first/apt-get", "echo E: no network >&2; exit 100")
    with pytest.raises(Refusal, match=r"E: no network.*CROWS_NATS_SERVER"):
        find(Settings())
    assert not (tmp_path / "cache/so-many-crows/nats-server").exists()
