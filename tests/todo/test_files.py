import os

import pytest

from crows_shared.errors import Refusal
from crows_shared.files import decode, read_text

WESTERN = ["", "a", "é", "£5", "écrire à l'été", "“Größe” • 3 €", "# coding: cp1252\nGrüße", "=====\n*** ]"]
WIDER = ["😀", "✅ ok", "☐ a\n☑ b", "\uf0b7\tWrite", "a\u00a0b\u200b", "👨‍👩‍👧 trip", "买菜", "Купить хлеб"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_comes_out_as_it_went_in(encoding):
    texts = [*WESTERN, *WIDER, "plain\n" * 9_000 + "✅"]
    assert [decode(text.encode(encoding), "list") for text in texts] == texts


def test_windows_text_comes_out_as_it_went_in():
    texts = [*WESTERN, "plain\n" * 9_000 + "é"]
    assert [decode(text.encode("cp1252"), "list") for text in texts] == texts


@pytest.mark.parametrize("data", [b"\0" * 64, b"PK\3\4\x14\0\0\0", b"\x89PNG\r\n\x1a\n\0\0", b"\x81\x8d\x90"])
def test_binary_data_is_refused(data):
    with pytest.raises(Refusal, match=r"photo\.txt is not a plain text file"):
        decode(data, "photo.txt")


def test_a_file_is_read_up_to_the_limit_and_refused_past_it(tmp_path):
    path = tmp_path / "list.txt"
    path.write_bytes(b"a" * 1024)
    assert read_text(path, limit=1024) == "a" * 1024
    os.truncate(path, 2**36)  # sparse, and too large to read through
    with pytest.raises(Refusal, match=r"list\.txt is too large: the limit is 1 KB") as refused:
        read_text(path, limit=1024)
    assert refused.value.status == 413


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gone.txt", "gone.txt does not exist"),
        ("two\nlines", r"two\nlines' does not exist"),
        ("folder", "folder is a directory"),
        ("loop", "loop cannot be read"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(tmp_path, name, cause):
    (tmp_path / "folder").mkdir()
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(Refusal) as refused:
        read_text(tmp_path / name)
    assert cause in refused.value.message
