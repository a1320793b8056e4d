"""A list's results as one document: to read on the page, or to download."""

import re
import unicodedata
from urllib.parse import quote

from litestar import Response, get
from litestar.params import FromPath

from crows_gateway.doors.callers import TheOwner
from crows_gateway.doors.routes import Start
from crows_gateway.page.pages import ITEMS_SHOWN, Page, draw_page
from crows_shared.display import results


@get("/lists/{id:str}/read")
async def read(owner: TheOwner, id: FromPath[str], start: Start = 0) -> Page:
    report = await owner.report(id)
    shown = {"items": report.items, "tab": "Results", "start": start, "size": ITEMS_SHOWN}
    return await draw_page(owner, "list_read.html", report=report, **shown)


@get("/lists/{id:str}/earlier")
async def earlier(owner: TheOwner, id: FromPath[str], start: Start = 0) -> Page:
    report = await owner.report(id)
    shown = {"items": report.earlier[::-1], "tab": "Earlier results", "start": start, "size": ITEMS_SHOWN}
    return await draw_page(owner, "list_read.html", report=report, **shown)


@get("/lists/{id:str}/results")
async def download(owner: TheOwner, id: FromPath[str]) -> Page:
    report = await owner.report(id)
    title = re.sub(r"\.(md|txt)$", "", report.title.lower())
    words = "".join(each if unicodedata.category(each)[0] in "LMN" else " " for each in title).split()
    name = quote(f"{'-'.join(words)[:60] or 'list'}.crows.md")
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
    return Response(results.render(report), media_type="text/markdown", headers=headers)
