"""A list is read alike by the API and the page, and its plan says what does not fly."""

from tests.support.documents import excel
from tests.todo.test_prose import PLAN
from tests.web.test_views import upload, words

SHEET = excel({"S": [["Task", "Status"], ["Write a sign", "Open"], ["Write a flyer", "Done"]]})


async def test_the_api_reads_a_spreadsheet_into_text_that_flies(flock):
    headers = {"Authorization": f"Bearer {flock.token}"}
    async with flock.session.post("/api/lists/read?name=fair.xlsx", data=SHEET, headers=headers) as reply:
        read = await reply.json()
    assert [each["item"]["text"] for each in read["skipped"]] == ["Write a flyer"] and not flock.state.jobs
    _, sent = await flock.http("POST", "/api/lists", {"text": read["text"]})
    assert [item.text for item in (await flock.report(sent["id"])).items] == ["Write a sign"]


async def test_the_page_flies_an_uploaded_spreadsheet(flock):
    _, reply = await flock.http("POST", "/lists", {"file": [await upload(flock, "fair.xlsx", SHEET)]})
    shown = await words(flock, reply["go"])
    assert all(part in shown for part in ("fair.xlsx", "Write a sign", "Not flown: 1 done."))


async def test_a_list_has_its_heading_for_a_title_and_its_plans_say_what_does_not_fly(flock):
    _, sent = await flock.http("POST", "/api/lists", {"text": PLAN, "title": "todo.md"})
    await flock.quiet()
    report, left_out = (
        await flock.report(sent["id"]),
        "Not flown: 1 done, 1 cancelled, 3 lines read as context.",
    )
    assert report.title == "Kiln" and "- porcelain" in report.context
    assert [ask.plan.left_out for ask in await flock.asks()] == [left_out] * 2
    await flock.http("POST", f"/api/lists/{sent['id']}/resume")
    report = await flock.report(sent["id"])
    assert (report.title, report.left_out) == ("Kiln", left_out)
