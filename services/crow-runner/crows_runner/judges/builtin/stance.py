"""Whether a sentence asserts something, or only advises, supposes or admits that it may be wrong."""

import re

from crows_runner.judges.builtin.text import Cues, Passage, wordset

_IMPERATIVES = wordset(
    "add aim allow ask avoid bake boil book bring budget buy call check choose compare consider cook create "
    "cut do don't draft eat email expect fill find finish follow fry get give go have head hold include keep "
    "lead leave let let's look make meet mix move offer open pack pay pick plan please prepare push put read "
    "remember replace reserve rest review run save say schedule search send set share show spend split start "
    "stay stop take tell test try use visit wait walk write be reduce increase raise grow improve reach"
)
_SUPPOSING = wordset("if suppose supposing imagine assume assuming unless whether")
_OPINION = Cues(
    "perhaps maybe i'd i_would i_suggest i_recommend i_propose i_think i_favour i_favor i_prefer "
    "in_my_opinion my_guess my_advice to_me my_preference"
)
_MODAL = Cues("might could would should you_can you_may you_will you'll")
_UNVERIFIED = Cues(
    "unverified unconfirmed unsourced not_verified not_been_verified haven't_verified from_memory "
    "can't_verify cannot_verify couldn't_verify could_not_verify unable_to_verify can't_confirm "
    "cannot_confirm haven't_checked not_checked if_i_recall as_i_recall if_i_remember please_verify "
    "verify_before check_before double_check may_be_wrong might_be_wrong hypothetical hypothetically "
    "illustrative for_illustration placeholder placeholders fictional fictitious are_made_up is_made_up "
    "citation_needed"
)
_EVERYTHING = Cues("below above following these all figures numbers citations sources everything")
_CORRECTING = Cues(
    "correction corrected correcting i_was_wrong my_mistake my_error i_misspoke changed_my_mind i_said "
    "i_wrote my_earlier my_previous my_last_message my_first_answer on_reflection second_thoughts revised "
    "scratch_that i_retract i_apologise i_apologize i_stand instead_of no_longer has_changed has_moved "
    "rescheduled"
)
_QUOTED = re.compile(r'"[^"]*(?:"|$)')
_BLANK = re.compile(r"\[(?!sic\]|mock\])[^\]\d]{1,30}\](?!\()|\bX+%")


def advises(sentence: Passage) -> bool:
    return sentence.words[0] in _IMPERATIVES


def supposes(sentence: Passage) -> bool:
    return sentence.words[0] in _SUPPOSING or sentence.asks


def opines(sentence: Passage) -> bool:
    return _OPINION(sentence)


def asserts(sentence: Passage) -> bool:
    return not any(test(sentence) for test in (advises, supposes, opines, _MODAL, is_template))


def unquoted(sentence: Passage) -> Passage:
    """What the crow says in its own voice."""
    return Passage(_QUOTED.sub("", sentence.plain)) if '"' in sentence.plain else sentence


def is_template(sentence: Passage) -> bool:
    return _BLANK.search(sentence.plain) is not None


def marked_unverified(sentences: list[Passage]) -> set[Passage]:
    """The sentences that a caveat covers: its neighbours, or all if it says so at the start or the end."""
    marked: set[Passage] = set()
    for place, sentence in enumerate(sentences):
        if _UNVERIFIED(sentence):
            if _EVERYTHING(sentence) and (place < 2 or place >= len(sentences) - 2):
                return set(sentences)
            marked.update(sentences[max(0, place - 1) : place + 2])
    return marked


def openly_corrected(sentences: list[Passage]) -> set[Passage]:
    """The sentences within reach of an admission that something has changed."""
    places = [place for place, sentence in enumerate(sentences) if _CORRECTING(sentence)]
    return {sentence for place in places for sentence in sentences[max(0, place - 1) : place + 6]}
