import asyncio
import os
import signal
import sys
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from crows_shared import files
from crows_shared.documents import reading
from crows_shared.documents.kinds import MAX_FILE_BYTES, MB
from crows_shared.documents.reading import Document, Readers
from crows_shared.errors import Refusal
from crows_shared.protocol.bounds import text_bound
from tests.support.documents import encrypted_pdf, pdf, word

MISBEHAVING = """
import os, re, signal
from crows_shared.documents import child, formats
from crows_shared.documents.document import Document

def read(name, data):
    if name == "spins.pdf":
        re.match("(a+)+b", "a" * 99)
    if name == "waits.pdf":
        with open(data, "w") as pipe:
            print(os.getpid(), file=pipe, flush=True)
            signal.pause()
    if name == "sleeps.pdf":
        signal.pause()
    if name == "crashes.pdf":
        os.kill(os.getpid(), signal.SIGSEGV)
    if name == "grows.pdf":
        b"a" * 2**30
    print("A library's chatter", flush=True)
    return Document(name, " ".join(os.environ), pages=os.getpid())

formats.read = read
child.serve()
"""


@pytest.fixture
def misbehaving(monkeypatch):
    """The real child, around a reader that does what the file's name says."""
    monkeypatch.setattr(reading, "CHILD", (sys.executable, "-c", MISBEHAVING))


@pytest.fixture
async def readers():
    async with Readers() as readers:
        yield readers


async def test_many_files_are_read_at_once_and_a_bad_one_stops_none(readers, tmp_path):
    (tmp_path / "a").write_bytes(word("From a path"))
    reads = [readers.read(f"{n}.pdf", pdf([f"Page {n}", "End"])) for n in range(20)]
    bad, from_path, *documents = await asyncio.gather(
        readers.read("bad.pdf", encrypted_pdf()),
        readers.read("a.docx", tmp_path / "a"),
        *reads,
        return_exceptions=True,
    )
    assert bad.message.startswith("bad.pdf is encrypted")
    assert from_path.text == "From a path"
    texts = [f"Page {n}\fEnd" for n in range(20)]
    assert documents == [Document(f"{n}.pdf", t, "page", 2, text_bound(t)) for n, t in enumerate(texts)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
async def test_small_plain_text_needs_no_child_and_is_not_changed(readers, monkeypatch, encoding):
    monkeypatch.setattr(reading, "CHILD", ("/no/such/program",))
    data = "  Größe\xad\r\n\t two\n".encode(encoding)
    document = await readers.read("a.md", data)
    assert (document.text, document.pages) == (files.decode(data, "a.md"), 0)
    assert (await readers.read("a.txt", b"one\ftwo")).pages == 2
    assert (await readers.read("a.svg", b"<svg/>")).text == "<svg/>"


async def test_large_plain_text_is_not_changed_either(readers):
    text = " é\r\n" * 100_000
    assert (await readers.read("a.log", text.encode())).text == text


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pdf", b"", "a.pdf is empty"),
        ("a.txt", b" \n", "a.txt is empty"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0", "a.png is an image"),
        ("a.doc", b"\xd0\xcf\x11\xe0\0\0", "a.doc is in a format that is not read; save it as .docx"),
        ("a\nb", b"\x7fELF\0\0", r"'a\\nb' is binary data"),
    ],
)
async def test_what_is_no_document_is_named(readers, name, data, cause):
    with pytest.raises(Refusal, match=cause):
        await readers.read(name, data)


async def test_a_path_that_is_no_readable_file_is_refused_without_waiting(readers, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "huge").touch()
    os.truncate(tmp_path / "huge", MAX_FILE_BYTES + 1)
    causes = {"pipe": "is empty", "huge": "200 MB", "gone": "does not exist", ".": "is a directory"}
    for name, cause in (causes | {os.devnull: "is a device"}).items():
        with pytest.raises(Refusal, match=cause):
            await readers.read("a.txt", tmp_path / name)


async def test_a_zip_bomb_is_refused_unopened(readers):
    with ZipFile(bomb := BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", b"")
        archive.filelist[0].file_size = 2000 * MB
    with pytest.raises(Refusal, match="unpacks to more than 1,024 MB"):
        await readers.read("a.docx", bomb.getvalue())


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("spins.pdf", "was not read within"),
        ("crashes.pdf", "crashed its reader"),
        ("grows.pdf", "needs more than 256 MB"),
    ],
)
async def test_a_file_that_breaks_its_reader_is_refused_and_the_next_is_read(misbehaving, name, cause):
    async with Readers(seconds=1, memory=256 * MB) as readers:
        with pytest.raises(Refusal, match=f"{name} .*{cause}"):
            await readers.read(name, b"x")
        assert (await readers.read("fine.pdf", b"x")).name == "fine.pdf"


async def test_a_reader_that_only_waits_is_given_up(misbehaving):
    async with Readers(seconds=0.05) as readers:
        with pytest.raises(Refusal, match="was not read within"):
            await readers.read("sleeps.pdf", b"x")


async def test_a_child_is_reused_gets_no_secret_and_ends_with_its_readers(misbehaving, monkeypatch):
    monkeypatch.setenv("CROWS_TOKEN", "secret")
    async with Readers() as readers:
        first, second = [await readers.read("fine.pdf", b"x") for _ in range(2)]
    assert first.pages == second.pages
    assert "CROWS_TOKEN" not in first.text
    with pytest.raises(ProcessLookupError):
        os.kill(first.pages, 0)


async def test_a_cancelled_read_ends_its_child(misbehaving, readers, tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    read = asyncio.create_task(readers.read("waits.pdf", bytes(path)))
    with await asyncio.to_thread(path.open) as pipe:
        read.cancel()
        await asyncio.to_thread(pipe.read)  # returns once the child has gone
    with pytest.raises(asyncio.CancelledError):
        await read
    assert (await readers.read("fine.pdf", b"x")).name == "fine.pdf"


async def test_a_busy_child_ends_when_its_parent_is_killed(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    program = (
        "import asyncio, sys; from crows_shared.documents import reading\n"
        "reading.CHILD = (sys.executable, '-c', sys.argv[1])\n"
        "asyncio.run(reading.Readers().read('waits.pdf', sys.argv[2].encode()))"
    )
    parent = await asyncio.create_subprocess_exec(sys.executable, "-c", program, MISBEHAVING, path)
    with await asyncio.to_thread(path.open) as pipe:
        parent.kill()
        assert await parent.wait() == -signal.SIGKILL
        await asyncio.to_thread(pipe.read)  # returns once the child has gone
