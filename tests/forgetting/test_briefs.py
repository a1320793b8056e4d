"""What only a full brief quotes: the list's other items, standing notes, wishes and threads."""

from datetime import UTC, datetime

from crows_shared.protocol.text import FORGOTTEN
from crows_shared.protocol.views import Forget, NewNote, Wish
from tests.forgetting.test_things import asked, forget
from tests.support.disk import SECRET


def is_clean(script):
    return script.calls and SECRET not in repr(script.calls) and FORGOTTEN not in repr(script.calls)


async def test_an_item_leaves_the_briefs_of_the_others_which_go_on(flock, script):
    report = await flock.fly(f"- Write a haiku\n- Write about {SECRET}\n- Write a limerick")
    await forget(flock, report.items[1].id)
    script.calls.clear()
    await flock.answer("plan")
    assert len(await flock.asks("output")) == 2 and is_clean(script)


async def test_a_note_goes_with_what_repeats_it_in_any_nest(flock, script):
    note = await flock.owner.add_note(NewNote(f"Sign in with {SECRET}."))
    script.answers(f"Use {SECRET}.")
    await flock.fly("- Write a haiku", yes=True)
    await asked(flock, "Name a colour")
    await forget(flock, note.id)
    script.calls.clear()
    await flock.answer("output", "r another")
    assert (await flock.owner.notes()).notes == [] and is_clean(script)


async def test_an_item_goes_with_its_revisions_and_their_wishes(flock):
    (item,) = (await flock.fly("- Write a haiku", yes=True)).items
    await flock.owner.revise(item.id, Wish(f"Mention {SECRET}"))
    await flock.answer("output")
    await forget(flock, item.id)


async def test_forgetting_by_date_keeps_the_notes_and_what_open_work_is_told(flock, script):
    await flock.owner.add_note(NewNote("Use British spelling."))
    await flock.fly("# Perch\n\nWe are two people.\n\n## Site\n\n- [ ] Write a haiku")
    await flock.owner.forget(Forget(before=datetime.now(UTC).isoformat()))
    await flock.answer("plan")
    assert all(words in script.prompts("crow")[-1].shared for words in ("British", "two people"))
