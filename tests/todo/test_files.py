import os

import pytest

from crows_shared.errors import Refusal
from crows_shared.files import decode, read_text

WESTERN = ["", "a", "é", "£5", "écrire à l'été", "“Größe” • 3 €", "# coding: cp1252\nGrüße", "=====\n*** ]"]
WIDER = ["😀", "✅ ok", "☐ a\n☑ b", "\uf0b7\tWrite", "a\u00a0b\u200b", "👨‍👩‍👧 trip", "买菜", "Купить хлеб"]
DOCUMENTS = [
    ("PDF", "%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\n"),
    ("RTF", "\ufeff\r\n{\\rtf1\\ansi Buy milk\\par}"),
    ("PostScript", "%!PS-Adobe-3.0 EPSF-3.0\n(Buy milk) show\n"),
    ("PostScript", "%!\n(Buy milk) show\n"),
    ("an Office document", '<?xml version="1.0"?>\n<?mso-application progid="Word.Document"?>\n<w:a/>'),
    ("an OpenDocument file", '<?xml version="1.0"?>\n\n<office:document xmlns:a="b">'),
    ("a SYLK spreadsheet", 'ID;PWXL;N;E\r\nC;Y1;X1;K"Buy milk"\r\nE\r\n'),
    ("a web archive", 'MIME-Version: 1.0\r\nContent-Type: multipart/related;\r\n\tboundary="a"\r\n'),
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_comes_out_as_it_went_in(encoding):
    texts = [*WESTERN, *WIDER, "\x1b[31mred\x1b[0m", "plain\n" * 9_000 + "✅"]
    assert [decode(text.encode(encoding), "list") for text in texts] == texts


def test_windows_text_comes_out_as_it_went_in():
    texts = [*WESTERN, "Pay £5 to Bob", "Set it to 20°C", "plain\n" * 40_000 + "é"]
    assert [decode(text.encode("cp1252"), "list") for text in texts] == texts


@pytest.mark.parametrize(
    "data", [b"\0" * 64, b"PK\3\4\x14\0\0\0", b"\x89PNG\r\n\x1a\n\0\0", b"\xff\xd8\xff\xe0"]
)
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


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Купить хлеб\r\nПозвонить маме"),  # noqa: RUF001
        ("cp1250", "Kupić chleb i masło\r\nZadzwonić do księgowej"),
        ("cp1253", "Αγόρασε ψωμί"),
        ("cp932", "牛乳を買う\r\n報告書を書く"),
        ("cp936", "买菜\r\n写报告"),
        ("cp949", "우유 사기\r\n보고서 쓰기"),
    ],
)
def test_a_list_in_another_windows_code_page_is_read_rightly(encoding, text):
    assert decode(text.encode(encoding), "list") == text


@pytest.mark.parametrize("item", ["Email Zoë", "Thank Chloë", "Find a pied-à-terre", "Ring Søren"])
@pytest.mark.parametrize("rest", ["", "- Buy milk\r\n- Book the dentist\r\n"])
def test_an_english_list_with_one_accent_is_read_as_western(item, rest):
    text = f"{rest}- {item}\r\n"
    assert decode(text.encode("cp1252"), "list") == text


@pytest.mark.parametrize(
    ("encoding", "text"), [("cp1252", "- Try a naïve approach"), ("cp1257", "Išvalyti virtuvę")]
)
def test_a_list_that_fits_two_code_pages_is_refused_with_the_fix(encoding, text):
    with pytest.raises(Refusal, match=r"todo\.txt .* more than one code page; save it as UTF-8"):
        decode(text.encode(encoding), "todo.txt")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(("kind", "text"), DOCUMENTS)
def test_a_document_that_passes_for_text_is_refused_as_what_it_is(kind, text, encoding):
    with pytest.raises(Refusal, match=f"notes.txt is {kind}, not a plain text file"):
        decode(text.encode(encoding), "notes.txt")


def test_a_large_compressed_pdf_is_refused_as_a_pdf():
    with pytest.raises(Refusal, match="is PDF"):
        decode(b"%PDF-1.7\n" + bytes(range(256)) * 2000, "a.pdf")


@pytest.mark.parametrize(
    "text", ["Why does it start with %PDF-1.4?", "<html><p>Hi", '{"a": 1}', "%!TEX root", "ID;Price\n1;2"]
)
def test_text_that_only_resembles_a_document_is_read(text):
    assert decode(text.encode(), "notes") == text


async def test_the_api_refuses_a_document_as_a_list_or_a_source(flock):
    for kind, text in DOCUMENTS:
        sources = [{"title": "a.txt", "text": text}]
        for path, body in [
            ("/api/lists", {"text": text}),
            ("/api/lists", {"text": "Sum it up", "sources": sources}),
            ("/api/nests/lobby/messages", {"text": "Sum it up", "kind": "request", "sources": sources}),
        ]:
            status, refusal = await flock.http("POST", path, body)
            assert status == 400 and f"is {kind}, not a plain text file" in refusal["message"]
    assert not flock.state.jobs
