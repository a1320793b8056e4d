"""The marks by which an item comes after another, and the prose that only looks like one."""

import pytest

from crows_shared import todo
from crows_shared.errors import Refusal
from crows_shared.todo import links, numbering

FIRST_TWO = "- [ ] T001 Count the rooks 🆔 rooks\n- [ ] T002 Count the jays id:jays\n"


def after(text):
    return [each.after for each in links.read(todo.read(text))]


@pytest.mark.parametrize(
    ("words", "places"),
    [
        ("Add them up (depends on T001, T002)", (0, 1)),
        ("Add them up, depends on T001-T002", (0, 1)),
        ("Add them up (blocked by t002)", (1,)),
        ("Add them up, depends only on **T001** (the 2 elms) and `T002`", (0, 1)),
        ("T003 Add them up, depends on T001-T003", (0, 1)),
        ("Add them up after T001 is done", (0,)),
        ("Add them up ⛔ rooks,jays 📅 2026-04-18", (0, 1)),
        ("Add them up [dependsOn:: jays]", (1,)),
        ("Add them up after:jays +birds", (1,)),
        ("Add them up after:T001,T002", (0, 1)),
        ("Add them up (after: 2)", (1,)),
        ("Add them up\n  - **Depends on:** T002", (1,)),
        ("Add them up\n  Blocked by: item 1 and item 2", (0, 1)),
        ("Add them up\n  after: T001 Count the rooks", (0,)),
        ("Add them up (depends on 1 and 2)", (0, 1)),
        ("Add them up, blocked by #1", (0,)),
        ("Turn the result of item 2 into a post", (1,)),
        ("Use the output of task 1 in the newsletter", (0,)),
        ("Translate item 1 in full", (0,)),
        ("Check item 2's figures", (1,)),
        ("Compare items 1 and 2", (0, 1)),
        ("Sum up items 1 to 2 of this list", (0, 1)),
        ("Shorten the previous item", (1,)),
        ("Illustrate the task above", (1,)),
    ],
)
def test_a_mark_is_read(words, places):
    assert after(f"{FIRST_TWO}- [ ] {words}") == [(), (), places]


@pytest.mark.parametrize(
    "words",
    [
        "Query item 3 on the invoice",
        "Query item 1 on the invoice",
        "Explain item 2 of Schedule B",
        "Look up item 1 in the catalogue",
        "Prepare agenda item 2",
        "Price item 40",
        "Minute the previous item on the agenda",
        "Call Sam after lunch",
        "Call Sam after 2",
        "Call Sam after: lunch",
        "Call Sam after:5pm",
        "Call Sam after:2026-05-01",
        "Call Sam, after: 17:30",
        "Chase it after 2 days",
        "The picnic depends on the weather",
        "The price depends on 2 things",
        "Plan the audit, which depends on ISO9001",
        "Plan hiring after Q3",
        "Fix the crash, blocked by #4711",
        "Write it up\n  Before: 9\n  After: 2",
        "Draft a sign: ⛔ no entry for dogs",
        "Document the `after: 1` option",
        "Do this before item 1",
        "Add them up, which does not depend on T001",
        "T003 Add them up\n  T002 depends on T003",
        "Port it, which depends on 3.11.",
        "Chase the order, which is waiting on item 4471",
        "Price it based on item 40",
        "File the return, which needs item 3",
    ],
)
def test_prose_is_neither_a_link_nor_an_error(words):
    assert after(f"{FIRST_TWO}- [ ] {words}") == [(), (), ()]


def test_an_item_can_be_named_by_its_words_and_can_come_later():
    assert after('- Post it\n  after: Draft the notice\n- Draft the notice\n- File it, after: "Post it"') == [
        (1,),
        (),
        (0,),
    ]


def test_a_ticked_entry_is_met_and_keeps_its_number():
    found = links.read(
        todo.read(
            "- [x] Count\n- [ ] Add\n- [ ] Post items 1 and 2\n- [x] File\n- [ ] Redo the previous item"
        )
    )
    assert [(each.after, [item.text for item in each.ticked]) for each in found] == [
        ((), []),
        ((0,), ["Count"]),
        ((), ["File"]),
    ]


def test_written_numbers_count_and_those_under_the_same_heading_come_first():
    assert after("7. Count\n8. Add\n9. Post the result of item 7") == [(), (), (0,)]
    assert after("1. Count\n1. Add\n1. Post the result of item 2") == [(), (), (1,)]
    assert after("# A\n1. Count\n2. Add\n# B\n1. Weigh\n2. Post the result of item 1") == [(), (), (), (2,)]
    assert after("- [ ] 1.1 Count\n- [ ] 1.2 Add\n- [ ] 2.1 Post (depends on 1.2)") == [(), (), (1,)]


def test_a_step_stands_for_the_item_that_holds_it():
    steps = "  - [ ] T001a Rooks\n  - [ ] T001b Jays (depends on T001a)\n"
    assert after(f"- [ ] T001 Count\n{steps}- [ ] T002 Post (depends on T001b)") == [(), (0,)]


@pytest.mark.parametrize("line", ["Task {}", "Item {}: price it", "Describe item {}"])
@pytest.mark.parametrize("start", [0, 1])
def test_a_list_that_numbers_its_things_is_no_chain(line, start):
    assert after("\n".join(f"- {line.format(n)}" for n in range(start, 5))) == [()] * (5 - start)


@pytest.mark.parametrize("key", ["B-", "B2B-", "B-12345", "12345", "A"])
def test_an_export_links_by_its_keys(key):
    rows = "Issue key,Summary,Status,Blocked by\n@1,Count,Done,\n@2,Add,To Do,@1\n@3,Post,To Do,@2\n"
    assert after(f"{rows}@4,Fix the crash after task 99,To Do,@9".replace("@", key)) == [(), (0,), ()]


def test_a_sheet_links_by_the_ids_that_its_tasks_start_with():
    assert after("Task,Depends on\nT001 Count,\nT002 Post,T001\n") == [(), (0,)]


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("- [x] Pay\n- [ ] Count\n- [-] Hire\n- [ ] Post {}", ["2", "4"]),
        ("7. Count\n8. Post {}", ["7", "8"]),
        ("1. Count\n1. Post {}", ["1", "2"]),
        ("# A\n- Pay\n- Hire\n# B\n1. Count\n2. Post {}", ["1", "2", "1", "2"]),
        (
            "- [ ] Pay 🔁 every day\n- [x] Pay 🔁 every day ✅ 2027-01-04\n- [ ] Count\n- [ ] Post {}",
            list("123"),
        ),
        ("ID,Task,Status\n4,Pay,Done\n9,Count,Open\n12,Post {},Open", ["9", "12"]),
    ],
)
def test_the_number_that_is_shown_is_the_one_that_is_meant(text, numbers):
    text = text.format(f"the result of item {numbers[-2]}")
    assert numbering.of_open_items(todo.read(text)) == numbers
    assert after(text)[-1] == (len(numbers) - 2,)


@pytest.mark.parametrize(
    "text",
    [
        '- [x] Count\n- [ ] Count\n- [ ] Post\n  after: "Count"',
        "- [x] T001 Count\n- [ ] T001 Count\n- [ ] T002 Post (depends on T001)",
        "- [ ] Count 🔁 every week\n- [x] Count 🆔 a1 🔁 every week ✅ 2027-01-04\n- [ ] Post ⛔ a1",
        "x 2027-01-04 Count rec:1w id:a\nPost after:a\nCount rec:1w id:a",
    ],
)
def test_a_prerequisite_that_has_come_round_is_its_open_copy(text):
    assert sorted(after(text)) == [(), (0 if text[0] == "-" else 1,)]


@pytest.mark.parametrize(
    ("line", "links"),
    [
        ("T001 blocks T002, T004", [(), (0,), (), (0,)]),
        ("Tests (T001-T002) before the code (T003\u2013T004)", [(), (), (0, 1), (0, 1)]),
        ("T003 comes after T001; T004 depends on T002 (models before views)", [(), (), (0,), (1,)]),
        ("T004 blocks T001", [()] * 4),
        ("T016 blocks T018", [()] * 4),
        ("T002 does not depend on T001", [()] * 4),
        ("T002 and T003 run in parallel after T001", [()] * 4),
    ],
)
def test_a_plan_may_give_its_order_in_a_section_of_its_own(line, links):
    tasks = "".join(f"- [ ] T00{n} [P] [US1] Build part {n}\n" for n in range(1, 5))
    assert after(f"## Phase 1\n{tasks}## Dependencies\n- {line}") == links


def test_a_word_that_only_looks_like_an_id_refuses_nothing():
    assert after("- Mend the boiler, which needs T800 parts\n- Feed the cat") == [(), ()]


@pytest.mark.parametrize(
    "mark",
    [
        "depends on T009",
        "⛔ wrens",
        "after:wrens",
        "after: 9",
        "using the result of item 9",
        'after: "Wrens"',
    ],
)
def test_an_unknown_reference_is_named(mark):
    with pytest.raises(Refusal, match=r'"Add them up.* says ".*(9|rens).*no such entry'):
        after(f"{FIRST_TWO}- [ ] Add them up {mark}")


def test_a_cycle_is_named_item_by_item():
    with pytest.raises(Refusal, match=r'cycle.*"A .* comes after "C .* comes after "B .* comes after "A '):
        after("- A (after: 3)\n- B (after: 1)\n- C (after: 2)\n- D")
    with pytest.raises(Refusal, match="cycle"):
        after("- T001 Count, depends on T001")


def test_a_chain_may_be_as_long_as_a_list_but_one_item_may_not_need_everything():
    chain = "- Count\n" + "- Add one to the previous item\n" * 4999
    assert after(chain)[-1] == (4998,)
    with pytest.raises(Refusal, match="limit is 100"):
        after("- Count\n" * 200 + "- Add up the results of items 1-200")
