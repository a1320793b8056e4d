"""Trackers' exports and spreadsheets, read by their headers."""

import json

import pytest

from crows_shared import todo
from crows_shared.errors import Refusal
from crows_shared.todo import Item, loading
from tests.support.documents import excel

TODOIST = """TYPE,CONTENT,DESCRIPTION,PRIORITY,INDENT,AUTHOR,DATE,DATE_LANG,TIMEZONE
meta,view_style=list,,,,,,,
section,Studio,,,,,,,
task,Write the rota,"Weekends, too",1,1,Sam (7),every monday,en,UTC
note,Ask Kim first,,,,Sam (7),,,
task,print it,,,2,Sam (7),,en,UTC
,,,,,,,,
task,Order clay - done,,,1,Sam (7),,en,UTC
"""
JIRA = '''Summary,Issue key,Issue id,Status,Resolution,Updated,Labels,Labels,Description,Inward issue link (Blocks)
Build the plinth,POT-1,101,Live,Done,01/May/27 9:00 AM,,,,
Fit the flue,POT-2,102,In Review,Unresolved,02/May/27 9:00 AM,kiln,roof,"Steps:
- [x] measure
# say ""when""",POT-1
Add a door,POT-3,103,Closed,Won't Do,03/May/27 9:00 AM,,,,
Paint it,POT-4,104,Reopened,Fixed,03/May/27 9:00 AM,,,,POT-9
'''  # noqa: E501
GITHUB = [
    {
        "number": 7,
        "title": "Fit the flue",
        "state": "OPEN",
        "body": "Tall.\r\n",
        "labels": [{"name": "kiln"}],
    },
    {"number": 6, "title": "Build the plinth", "state": "CLOSED", "stateReason": "COMPLETED"},
    {"number": 5, "title": "Add a door", "state": "CLOSED", "stateReason": "NOT_PLANNED"},
]


def closed(read):
    return [(each.read_as, each.item.text) for each in read.skipped]


def test_todoist_gives_sections_comments_and_sub_tasks_to_their_task():
    notes = "priority: 1\nWeekends, too\nAsk Kim first\n- [ ] print it"
    read = todo.read(TODOIST)
    assert read.items == [
        Item("Write the rota 🔁 every monday", notes, ("Studio",)),
        Item("Order clay - done", "", ("Studio",)),
    ]
    assert read.unread == ("AUTHOR", "DATE_LANG", "TIMEZONE")


def test_jira_gives_keys_and_links_in_words():
    read = todo.read(JIRA)
    notes = 'depends on POT-1\nlabels: kiln, roof\nSteps:\n- [x] measure\n# say "when"'
    outside = "depends on POT-9"
    assert read.items == [Item("POT-2 Fit the flue", notes), Item("POT-4 Paint it", outside)]
    assert closed(read) == [("done", "POT-1 Build the plinth"), ("cancelled", "POT-3 Add a door")]


@pytest.mark.parametrize("named", ["B-1", "Count"])
def test_an_issue_is_the_same_item_once_its_blocker_has_left_the_export(named):
    header, blocker, blocked = (
        "Key,Task,Blocked by\n",
        f"{named[:3] * ('-' in named)},Count,\n",
        f"B-2,Add,{named}\n",
    )
    assert todo.parse(header + blocker + blocked)[1:] == todo.parse(header + blocked)


def test_an_issue_that_was_only_touched_or_moved_along_is_the_same_item():
    assert todo.parse(JIRA.replace("02/May", "09/May").replace("In Review", "Testing")) == todo.parse(JIRA)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(GITHUB, indent=2),
        "\n".join(map(json.dumps, GITHUB)),
        json.dumps({"items": GITHUB}),
        f"```json\n// exported\n{json.dumps(GITHUB).replace('7', '7.0')}\n```\n",
    ],
)
def test_github_issues_are_read_from_json(text):
    read = todo.read(text)
    assert read.items == [Item("#7 Fit the flue", "labels: kiln\nTall.")]
    assert closed(read) == [("done", "#6 Build the plinth"), ("cancelled", "#5 Add a door")]


def test_what_gh_prints_into_a_pipe_needs_no_headers():
    text = '7\tOPEN\t"Tall" flue\tkiln\t2027-05-01T09:00:00Z\n6\tCLOSED\tPlinth\t\t2027-05-01T09:00:00Z\n'
    assert todo.parse(text) == [Item('#7 "Tall" flue', "labels: kiln")]


def test_jiras_json_is_read_with_its_rich_text():
    body = {"type": "doc", "content": [{"type": "paragraph", "content": [{"type": "text", "text": "Tall."}]}]}
    link = {"type": {"inward": "is blocked by"}, "inwardIssue": {"key": "POT-1"}}
    live = {"name": "Live", "statusCategory": {"key": "done"}}
    issues = [
        {"id": "1", "key": "POT-1", "fields": {"summary": "Plinth", "status": live}},
        {"id": "2", "key": "POT-2", "fields": {"summary": "Flue", "description": body, "issuelinks": [link]}},
    ]
    assert todo.parse(json.dumps({"issues": issues})) == [Item("POT-2 Flue", "depends on POT-1\nTall.")]


def test_todoists_json_loses_no_sub_task():
    tasks = [
        {
            "id": "a",
            "content": "Rota",
            "checked": False,
            "due": {"date": "2027-05-03", "string": "every day"},
        },
        {"id": "b", "content": "print", "parent_id": "a"},
        {"id": "c", "content": "Clay", "checked": True},
        {"id": "d", "content": "pay", "parent_id": "c"},
    ]
    first, second = todo.parse(json.dumps({"results": tasks}))
    assert (first, second.text) == (Item("Rota 🔁 every day", "- [ ] print"), "pay")


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_a_table_made_by_hand_keeps_its_title_and_every_column(delimiter):
    rows = "Fair|||\n|||\nTask|Reader|Done?|Depends on\nSign|children|no|Flyer\nFlyer||yes|\n|tape||"
    read = todo.read(rows.replace("|", delimiter))
    assert (read.title, read.items) == ("Fair", [Item("Sign", 'after: "Flyer"\nreader: children')])
    assert closed(read) == [("context", "reader: tape"), ("done", "Flyer")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Glaze,Cone,Colour\nshino,10,white\nash,9,green", "no column of tasks"),
        ('Task,Notes\nSign,"big\nFlyer,small', "line 2 opens a quotation mark"),
        ('[{"title": "Sign"},\n{"title": }]', "fault on line 2"),
        ('{"cone": 6}', "JSON with no tasks"),
        pytest.param('{"a":' * 5000, "nested too deeply", id="deep"),
        ("[]", "no open items"),
        ("Task,Status\nSign,Done", "done or cancelled"),
    ],
)
def test_an_export_that_cannot_be_flown_is_refused_with_the_cause(text, cause):
    with pytest.raises(Refusal, match=cause):
        todo.read(text)


async def test_a_spreadsheet_gives_the_sheets_that_have_tasks():
    sheets = {
        "Prices": [["Glaze", "Price"], ["shino", 4]],
        "Shop": [["No", "Task", "Done", "Notes"], [1, "Sign", False, "big\nred"], [2, "Flyer", True, ""]],
    }
    item = Item("#1 Sign", "big\nred")
    assert todo.parse(await loading.text_of("a.xlsx", excel(sheets))) == [item]
    text = await loading.text_of("a.xlsx", excel(sheets | {"Kiln": [["To do"], ["Flue"]]}))
    assert todo.parse(text) == [Item(item.text, item.notes, ("Shop",)), Item("Flue", "", ("Kiln",))]
    assert todo.parse(await loading.text_of("a.xlsx", excel({"S": [["Task"], ["Flue, tall"]]}))) == [
        Item("Flue, tall")
    ]
    with pytest.raises(Refusal, match=r"a\.xlsx has no column of tasks"):
        await loading.text_of("a.xlsx", excel({"Prices": sheets["Prices"]}))


async def test_a_large_export_is_sent_without_the_columns_that_are_not_read():
    wide = JIRA.replace("01/May/27 9:00 AM", "a" * 900_000)
    text = await loading.text_of("jira.csv", wide.encode())
    assert len(text) < 1000
    assert (todo.parse(text), todo.read(text).done) == (todo.parse(JIRA), todo.read(JIRA).done)
    with pytest.raises(Refusal, match="512 KB of tasks and notes"):
        await loading.text_of("jira.csv", JIRA.replace("Steps", "a" * 900_000).encode())
