import json

import pytest

from crows_gateway.forgetting.quotes import Marks

LONG = "We will let the whole Leeds office go at the end of March, so keep this quiet."


def is_quoted(original, later):
    marks = Marks()
    marks.add(original)
    return bool(marks.found_in(later))


@pytest.mark.parametrize(
    ("original", "later"),
    [
        ("Log in with hunter2 and tell me what you see", "I tried **Hunter2**."),
        ("The password for the wifi is swordfish so use that", "Swordfish is weak."),
        ("passphrase: red cow tin hat, thanks a lot for all this", 'You gave "red cow tin hat".'),
        ("My PIN is 4821, is that a safe one to use?", "4821 is as good as any."),
        ("Charge it to 4111 1111 1111 1111 please", "Card 4111111111111111 was refused."),
        ("export KEY=sk-live-9f8e7d6c and run it again", "The part 9f8e7d6c is random."),
        ("Write to ann@example.org about the lease", "Dear ann@example.org,"),
        ("Try Tr0ub4dor&3 on the door", json.dumps({"answer": "It is:\nTr0ub4dor&3"})),
        ("我的密码是hunter2请记住", "好的hunter2已记住"),
        ("Mein Kennwort lautet grün4711 heute", json.dumps({"answer": "grün4711"})),
        (LONG, "You said: “let the whole Leeds office go at\nthe end”."),
        ("open sesame", "Try Open, Sesame!"),
    ],
)
def test_a_repeat_is_recognised(original, later):
    assert is_quoted(original, later)


@pytest.mark.parametrize(
    ("original", "later"),
    [
        (LONG, "The Leeds office is quiet at the end of March."),
        ("Book a room for 2027-01-31 at 10:30, for 12 people", "On 2027-01-31 at 10:30, 12 people come."),
        ("thanks", "Many thanks."),
        ("Log in with hunter2 and tell me", "A hunter has 2 dogs."),
    ],
)
def test_common_words_are_not(original, later):
    assert not is_quoted(original, later)
