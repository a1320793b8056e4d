"""Putting the words back into raw records, without the product's reader."""

import msgspec

UNREADABLE = "[unreadable]"
_NOT_TEXT = ("places", "texts", "span", "cuts")  # lists of numbers that only look like a reference


def is_ref(value):
    return type(value) is list and [type(each) for each in value] == [int, int]


def refs(value):
    """The (bundle, place) of each text that some JSON names."""
    if is_ref(value):
        yield tuple(value)
    elif type(value) is dict:
        for name, each in value.items():
            yield from () if name in _NOT_TEXT else refs(each)
    elif type(value) is list:
        for each in value:
            yield from refs(each)


def decode(data):
    """A bundle's texts by their place, without those that are erased."""
    return {place: text[1] for place, text in enumerate(msgspec.msgpack.decode(data)) if text}


def with_words(value, bundles):
    if is_ref(value):
        return bundles[value[0]].get(value[1], UNREADABLE)
    if type(value) is list:
        return [with_words(each, bundles) for each in value]
    if type(value) is not dict:
        return value
    if "parts" in value:
        words = "".join(with_words(each, bundles) for each in value["parts"])
        return words[slice(*value.get("span", [None]))][: value.get("limit")]
    return {name: each if name in _NOT_TEXT else with_words(each, bundles) for name, each in value.items()}
