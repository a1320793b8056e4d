"""`--with`, the files that items name, and being asked before a finished item flies again."""

import pytest

from tests.support.documents import encrypted_pdf, pdf
from tests.support.flock import open_flock

TODO = "Say when the rooks came\nSummarise [[payroll]]\n"


@pytest.fixture
def project(crows):
    crows.write(TODO)
    crows.write("Sam earns five crowns.", "payroll.md")
    (docs := crows.folder / "docs").mkdir()
    (docs / 'the "100%"\u3000dïary.pdf').write_bytes(pdf(["Nothing here.", "The rooks came on Monday."]))
    (docs / "locked.pdf").write_bytes(encrypted_pdf())
    (docs / ".env").write_text("KEY=hush")
    return crows


@pytest.fixture(params=["private", "remote"])
async def anywhere(request, project, tmp_path):
    if request.param == "private":
        yield project
        return
    async with open_flock(tmp_path / "home") as flock:
        project.environ |= {"CROWS_URL": flock.url, "CROWS_TOKEN": flock.token}
        yield project


async def test_a_folder_and_a_named_file_are_attached_and_a_change_flies_nothing_unasked(anywhere):
    run = ("run", "todo.txt", "--with", "docs", "--yes", "--json")
    first = await anywhere(*run)
    for said in (".env (hidden)", "locked.pdf is encrypted", "payroll.md goes with item 2"):
        assert first.err.index(said) < first.err.index("accepted")
    rooks, payroll = first.json["items"]
    assert ('the "100%"\u3000dïary.pdf', 2) in [
        (each["document"], each["page"]) for each in rooks["receipts"]
    ]
    assert "Sam earns" in payroll["output"] and "Sam earns" not in rooks["output"]

    anywhere.write("Sam earns six crowns.", "payroll.md")
    kept = await anywhere(*run)
    assert "not read again: 1" in kept.err and "1 result was made from other documents" in kept.err
    assert kept.status == 0 and [item["id"] for item in kept.json["items"]] == [rooks["id"], payroll["id"]]
    same, anew = (await anywhere(*run, "--outdated")).json["items"]
    assert same["id"] == rooks["id"] and "six" in anew["output"]


async def test_a_terminal_is_asked_item_by_item(project):
    before = (await project("run", "todo.txt", "--yes", "--json")).json["items"]
    terminal = await project.on_terminal("run", "todo.txt", "--with", "docs")
    assert "changed for 2 finished items" in await terminal.answer("or each]", "each")
    await terminal.answer("rooks came: again? [y/n]", "y")
    await terminal.answer("again? [y/n]", "n")
    assert "dïary.pdf" in await terminal.answer("[y", "y")
    await terminal.answer("[y", "y")
    await terminal.shows("1 result was made from other documents")
    assert await terminal.process.wait() == 0
    after = (await project("run", "todo.txt", "--json")).json["items"]
    assert [old["id"] == new["id"] for old, new in zip(before, after, strict=True)] == [False, True]


async def test_a_file_given_by_name_that_cannot_be_read_stops_everything(project):
    given = await project("say", "--ask", "Read it", "--with", "docs/locked.pdf")
    project.write("Feed the cat\nSign docs/locked.pdf")
    named = await project("run", "todo.txt", "--yes")
    assert (given.status, named.status) == (2, 2)
    assert "locked.pdf is encrypted" in given.err and "Item 2 names it" in named.err
    assert (await project("budget", "--json")).json["total"]["flights"] == 0


async def test_a_dry_run_names_what_would_go_and_stores_nothing(project):
    shown = await project("run", "todo.txt", "--dry-run", "--with", "docs")
    assert "With payroll.md" in shown.out and "dïary.pdf (2 pages)" in shown.out
    assert "locked.pdf is encrypted" in shown.err and not (project.folder / ".crows").exists()
    whole = await project("run", "todo.txt", "--dry-run", "--with", ".")
    assert "todo.txt (the list itself)" in whole.err and "With payroll.md" not in whole.out


async def test_documents_survive_a_backup(project, tmp_path):
    await project("say", "--ask", "When did the rooks come?", "--with", "docs")
    await project("backup", "flock.backup")
    project.environ["CROWS_HOME"] = str(tmp_path / "restored")
    assert (await project("restore", "flock.backup")).status == 0
    assert "dïary.pdf" in (await project("documents")).out
    again = await project("say", "--ask", "On which day did the rooks come?", "--with", "docs")
    assert "not read again: 1" in again.err and "The rooks came on Monday." in again.out
