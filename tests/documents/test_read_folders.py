import os
import random
import subprocess

import pytest

from crows_shared.documents import finding, folders
from crows_shared.documents.finding import Folder, find, named_in
from crows_shared.errors import Refusal


@pytest.fixture(autouse=True)
def own_git_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / ".gitconfig"))


def make(folder, *names, **contents):
    for name, content in (dict.fromkeys(names, "words") | contents).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    return folder


def git(folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def names(found):
    return [name for name, _ in found.files]


def test_a_folder_gives_its_documents_and_names_all_that_it_leaves_out(tmp_path):
    top = make(tmp_path / "top", "a.md", "sub/b.pdf", ".env", ".git2/c", "todo.crows.md", "home/token")
    make(top, "build/x.md", "logo.png", "old.doc", "~$a.docx", "prod.env", blank="", program="\0\1")
    make(top, **{".gitignore": "build/", "id_rsa": "-----BEGIN OPENSSH PRIVATE KEY-----"})
    make(tmp_path, "outside.md")
    os.mkfifo(top / "pipe")
    links = {"in": "a.md", "out": "../outside.md", "up": "..", "sly": ".env", "shy": "build/x.md"}
    for name, target in (links | {"loop": "loop", "same": ".", "gone": "nowhere", "tap": "pipe"}).items():
        (top / name).symlink_to(target)
    found = find([top], home=top / "home")
    assert found.files == [(name, top / name) for name in ("a.md", "in", "sub/b.pdf")]
    assert dict(found.left_out) == {
        ".env": "hidden",
        ".git2/": "hidden",
        ".gitignore": "hidden",
        "blank": "empty",
        "build/": "ignored by git",
        "gone": "a broken link",
        "home/": "the flock's own data",
        "id_rsa": "a private key",
        "logo.png": "an image",
        "loop": "a broken link",
        "old.doc": "in a format that is not read; save it as .docx or PDF",
        "out": "a link that leads outside the folder",
        "pipe": "a pipe, socket or device",
        "prod.env": "a file of settings that may be secret",
        "program": "binary data, not a plain text file",
        "same": "a link to a folder",
        "shy": "a link to a file that is ignored by git",
        "sly": "a link to a file that is hidden",
        "tap": "a link to a file that is a pipe, socket or device",
        "todo.crows.md": "the flock's own results",
        "up": "a link that leads outside the folder",
        "~$a.docx": "an Office lock file",
    }


def test_a_file_given_directly_is_taken_whatever_it_is_and_only_once(tmp_path):
    make(tmp_path, ".notes", "a.md")
    found = find([tmp_path / ".notes", tmp_path, tmp_path / "a.md"])
    assert (names(found), found.left_out) == ([".notes", "a.md"], [])


def test_names_are_unique_and_valid(tmp_path):
    make(tmp_path, "2025/r.pdf", "2026/r.pdf", "2026/cafe\u0301.md")
    found = find([tmp_path / "2025/r.pdf", tmp_path / "2026"])
    assert names(found) == ["2025/r.pdf", "caf\xe9.md", "2026/r.pdf"]


def test_a_missing_path_and_too_many_files_are_refused(tmp_path, monkeypatch):
    with pytest.raises(Refusal, match="gone does not exist"):
        find([tmp_path / "gone"])
    monkeypatch.setattr(finding, "MAX_FILES", 2)
    assert len(find([make(tmp_path, "a", "b")]).files) == 2
    with pytest.raises(Refusal, match="more than 2 files"):
        find([make(tmp_path, "c")])


def test_ignore_files_mean_what_they_mean_to_git(tmp_path):
    patterns = r"* !*/ !*.md *.txt a a/ /a !a !a/ a/* a/** !a/b **/b b/ /* a/**/x.md !x.md */ [ !a/** ** \!"
    make(tmp_path, *(f"{d}/{f}" for d in (".", "a", "b", "a/b", "b/a", "a/b/a") for f in ("x.md", "y.txt")))
    git(tmp_path, "init")
    chance = random.Random(1)
    for _ in range(60):
        files = (".gitignore", "a/.gitignore", "a/b/.gitignore", ".git/info/exclude", ".config/git/ignore")
        rules = {file: "\r\n".join(chance.sample(patterns.split(), chance.randint(0, 2))) for file in files}
        make(tmp_path, **rules)
        kept = {
            name
            for name in git(tmp_path, "ls-files", "-o", "--exclude-standard").split()
            if "git" not in name
        }
        assert set(names(find([tmp_path]))) == kept, rules
        if below := {name[2:] for name in kept if name.startswith("a/")}:
            assert set(names(find([tmp_path / "a"]))) == below, rules


def test_an_ignored_folder_may_be_given_directly(tmp_path):
    make(tmp_path, "data/a.csv", "data/b.key", **{".gitignore": "data/\n*.key"})
    git(tmp_path, "init")
    assert names(find([tmp_path / "data"])) == ["a.csv"]


@pytest.fixture
def folder(tmp_path):
    top = make(tmp_path / "top", "report.pdf", "Q3 report.pdf", "docs/a b.docx", "docs/Plan.md", "src/app.py")
    make(top, "x/twin.md", "y/twin.md", "Ada's.md", "Makefile", ".env", "out/log.txt", "pic.png")
    make(top, **{".gitignore": "out/"})
    (top / "link.md").symlink_to(make(tmp_path, "secret.md") / "secret.md")
    return Folder(top)


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("Summarise report.pdf.", ["report.pdf"]),
        ("Compare (./report.pdf) with Q3 report.pdf, then report.pdf", ["report.pdf", "Q3 report.pdf"]),
        ('Read "docs/a b.docx" and `src/app.py`', ["docs/a b.docx", "src/app.py"]),
        (
            "Read 'this' and 'a b.docx', \u201cAda's.md\u201d, `Makefile`",
            ["docs/a b.docx", "Ada's.md", "Makefile"],
        ),
        (
            'See [it](docs/a%20b.docx) and [that](<Q3 report.pdf#page=2> "Q3")',
            ["docs/a b.docx", "Q3 report.pdf"],
        ),
        ("[[plan]]", ["docs/Plan.md"]),
        (
            "[[Plan|the plan]] ![[report.pdf#page=3]] [[x/twin#Part]]",
            ["docs/Plan.md", "report.pdf", "x/twin.md"],
        ),
        ("[[Q3 report]]", ["Q3 report.pdf"]),
        ("总结report.pdf的内容", ["report.pdf"]),
        ("Put in /tmp/x what report.pdf says; skip out/ and Plan.md", ["report.pdf", "docs/Plan.md"]),
        ('Not myreport.pdf, old-report.pdf, report.pdf.bak, z/report.pdf or "old report.pdf"', []),
        ("Not https://example.com/report.pdf, [a](https://example.com/report.pdf) or [[#Part]]", []),
    ],
)
def test_an_item_gets_the_files_that_it_names(folder, text, files):
    assert named_in(text, folder) == ([(name, folder.path / name) for name in files], [])


@pytest.mark.parametrize(
    ("text", "name", "why"),
    [
        ("Read .env", ".env", "hidden"),
        ("Read `docs/../.env`", "docs/../.env", "hidden"),
        ("Read out/log.txt", "out/log.txt", "ignored by git"),
        ("Read ../secret.md", "../secret.md", "outside the list's folder"),
        ("[[../secret]]", "[[../secret]]", "outside the list's folder"),
        ("[[link]]", "[[link]]", "a link that leads outside the folder"),
        ("![[pic.png]]", "[[pic.png]]", "an image"),
        ("[[twin]]", "[[twin]]", "the name of 2 files (x/twin.md, y/twin.md); write its path"),
        ("[[log]]", "[[log]]", "not in the list's folder"),
        ("[a](gone.pdf)", "gone.pdf", "not in the list's folder"),
    ],
)
def test_a_name_that_gives_no_file_is_reported(folder, text, name, why):
    assert named_in(text, folder) == ([], [(name, why)])


def test_a_folder_is_walked_once_and_only_for_a_name_that_needs_it(folder, monkeypatch):
    listed, scandir = [], os.scandir
    monkeypatch.setattr(folders.os, "scandir", lambda path: listed.append(path) or scandir(path))
    named_in("Buy 2.5 kg of flour", folder)
    assert listed == []
    named_in("Learn Node.js, e.g. at example.com", folder)
    assert listed == [folder.path]
    for _ in range(3):
        named_in("[[Plan]] and [[gone]]", folder)
    assert len(listed) == len(set(listed)) == 5


def test_a_folder_too_large_to_search_says_so(folder, monkeypatch):
    monkeypatch.setattr(folders, "MAX_ENTRIES", 3)
    found = named_in("[[Plan]] or [[docs/Plan]]", folder)
    assert names(found) == ["docs/Plan.md"]
    assert "write its path" in dict(found.left_out)["[[Plan]]"]
