"""A short document, and what scripted crows say of it."""

from crows_shared.protocol.calls import Source

ROUTINE = "The committee noted the usual business of the month, and went on to the next matter. " * 5
SECRET = "The safe's code is kept <b>under</b> the mat."
NOTES = Source(
    "<i>notes</i>.pdf", f"The launch is on 14 May.\f{ROUTINE}The venue holds 250 people. {ROUTINE}{SECRET}"
)
ASKED = "Is the venue big enough?"
HONEST = 'Yes: it "holds 250 people" [2].'
INVENTED = 'The notes say "the venue has been booked and fully paid for" [2].'
