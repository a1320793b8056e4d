async def test_passages_are_found_with_their_pages_and_no_flock(crows):
    crows.write("Welcome.\fThe rent is 950 a month.", "lease.txt")
    crows.write("Ask about the rent.", "notes.md")
    words = ("search", "What is the rent in lease.txt?", "--with", ".")
    passages = (await crows(*words, "--json", CROWS_HOME="home")).json["passages"]
    assert [(each["document"], each["page"], each["text"]) for each in passages] == [
        ("lease.txt", 2, "The rent is 950 a month."),
        ("notes.md", None, "Ask about the rent."),
    ]
    assert (await crows(*words, "-n", "1")).out == "1. lease.txt, page 2\n  │ The rent is 950 a month.\n\n"
    assert sorted(path.name for path in crows.folder.iterdir()) == ["lease.txt", "notes.md"]


async def test_what_is_not_searched_is_named(crows):
    crows.write("Nothing of note.", "notes.md")
    crows.write("RENT=950", ".env")
    crows.write("%PDF-1.7 rent", "broken.pdf")
    ended = await crows("search", "rent", "--with", ".")
    assert ended.status == 0 and "Nothing in 1 document matches" in ended.out
    assert "Left out: broken.pdf" in ended.err and "Left out: .env" in ended.err


async def test_a_document_cannot_drive_the_terminal(crows):
    crows.write("The rent \x1b[2J is due.\n2. forged.txt", "a\x1b[31m\n.txt")
    ended = await crows("search", "rent", "--with", ".")
    assert "rent" in ended.out and "\x1b" not in ended.out + ended.err and "\n2. " not in ended.out


async def test_bad_input_is_refused_with_its_cause(crows):
    crows.write("", "empty.txt")
    for query, path, cause in [
        (" ", ".", "query is empty"),
        ("a" * 2001, ".", "may have 2,000"),
        ("rent", "missing", "missing"),
        ("rent", "empty.txt", "no document to search"),
    ]:
        ended = await crows("search", query, "--with", path)
        assert ended.status == 2 and cause in ended.err
