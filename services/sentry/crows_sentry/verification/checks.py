"""The checks. Each finding tells the crow what to mend, and shows the owner the passage."""

import re
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from crows_sentry.verification.amounts import worked_out
from crows_sentry.verification.figures import NUMBER, Figure, calculated, figures, without_months
from crows_sentry.verification.quotations import (
    Quotation,
    Wording,
    changed_word,
    quotations,
    short_quotations,
)
from crows_sentry.verification.sources import SourceText
from crows_sentry.verification.terms import normalised, passage, terms
from crows_sentry.verification.verdicts import FACTS, Fault, Verification
from crows_shared.prose.citations import cited
from crows_shared.prose.statements import QUOTATION, Statement, statements
from crows_shared.protocol.calls import Case, Evidence
from crows_shared.protocol.names import clip

MOST_FAULTS = 20
_SHOWN = 600
_COPIED_LETTERS = 16  # fewer words than this around a figure may match by chance
_SMALL = 12
# An address in quotation marks after "=" or "(" is code, even where it is not set as code.
_LINK = re.compile(
    r"(?<![=(]['\"])(?<!= ['\"])https?://(?:www\.)?([^\s/<>()\[\]\"'`*|#?]+)([^\s<>()\[\]\"`*|#\u3000-\u303f\uff00-\uffef]*)"
)
_NO_SITE = re.compile(r"(?:(?:.*\.)?example(?:\.\w+)?|localhost|127\.[\d.]+|0\.0\.0\.0)(?::\d+)?")
_INDEX = re.compile(r"\w\[\d+\](?= ?[\w=])")  # "rows[7] is empty" may be code that was not set as code
_FOOTNOTE = re.compile(r"^[-* ]{0,4}\[(\d{1,3})\]:? +(.+)", re.MULTILINE)
_UNVERIFIED = re.compile(
    r"unverified|not (?:been )?verified|(?:not|n't) verify|unbest\u00e4tigt|ungepr\u00fcft|non v\u00e9rifi"
    r"|(?:sin|no|n\u00e3o|non) verifica|\u043d\u0435 ?\u043f\u0440\u043e\u0432\u0435\u0440\u0435\u043d"
    r"|\u672a\u7ecf?[\u6838\u9a8c\u8bc1][\u5b9e\u8bc1]|\u672a(?:\u78ba\u8a8d|\u691c\u8a3c)"
)
_REMARK = re.compile(r"[^\d(\[]{1,100}|\W{0,4}\w{1,20}\W{0,6}")
_DIGIT = re.compile(r"\d")
_OR_MARK = "or mark it (unverified)."


class _Problem(NamedTuple):
    why: str
    breach: bool = False
    about: str = ""  # the words to look for in the cited receipts, if not the whole statement
    absent: bool = False  # all that is wrong is that the cited receipts lack something


def verify(case: Case[str], receipts: Mapping[int, str], partial: Set[int] = frozenset()) -> Verification:
    """`receipts` are all that the attempt was shown, by number. `case.context` is not read.

    Of those that are `partial` its crow read more, so what they lack is no fault, and is not verified either.
    """
    if not receipts and "://" not in case.delivery:
        return Verification()
    checks = _Checks(case, receipts)
    said = list(statements(case.delivery))
    found: list[tuple[Statement, _Problem]] = []
    passed: list[Statement] = []
    unchecked: list[Statement] = []
    unread = 0
    for statement, following in zip(said, [*said[1:], None], strict=False):
        if checks.is_marked(statement, following):
            continue
        findings = list(checks.of(statement))
        if partial and (not partial.isdisjoint(checks.cited_by(statement)) or not statement.own):
            is_backed = not findings and checks.matches(statement)
            # A page may well say the same of another thing, so a figure that differs is no proof.
            findings = [
                each._replace(breach=each.breach and not each.about) for each in findings if not each.absent
            ]
            if not (findings or is_backed):
                unread += len(checks.cited_by(statement)) * bool(statement.own)
                unchecked.append(statement)
                continue
        found += [(statement, finding) for finding in findings]
        if not findings:
            (passed if checks.cited_by(statement) else unchecked).append(statement)
        if len(found) > MOST_FAULTS:
            stopped = (
                f"Verification stopped here, after {MOST_FAULTS} faults. Check every later citation too."
            )
            found[MOST_FAULTS:] = [(found[MOST_FAULTS][0], _Problem(stopped))]
            break
    faults = sorted((checks.fault(*pair) for pair in found), key=lambda fault: not fault.breach)
    return Verification(
        tuple(faults),
        sum(len(checks.cited_by(statement)) for statement in passed if statement.own),
        not (faults or unread)
        and any(map(checks.matches, passed))
        and not any(map(checks.has_new_figure, unchecked)),
        unread,
    )


class _Checks:
    def __init__(self, case: Case[str], receipts: Mapping[int, str]) -> None:
        self._case = case
        self._receipts = {n: SourceText(text) for n, text in receipts.items()}
        self._owner = SourceText(f"{case.request}\n{case.background}")
        self._results = SourceText("; ".join(filter(None, map(calculated, receipts.values()))))
        self._established: list[Figure] = []  # the delivery's figures so far that have a source
        self._known: set[str] = set()
        self._has_marks = _UNVERIFIED.search(normalised(case.delivery)) is not None

    def cited_by(self, statement: Statement) -> list[int]:
        return sorted(n for n in (statement.own or statement.shared) - self._footnotes if n in self._receipts)

    def of(self, statement: Statement) -> Iterator[_Problem]:
        yield from self._missing_receipts(statement)
        numbers = self.cited_by(statement)
        yield from self._links(statement, bool(numbers))
        # A statement that also rests on the crow's own footnote may have its facts from there.
        if numbers and self._footnotes.isdisjoint(statement.own):
            checked = (self._misquoted(one, statement, numbers) for one in quotations(statement))
            misquoted = list(islice(filter(None, checked), MOST_FAULTS + 1))
            yield from misquoted
            if not misquoted:
                yield from list(self._figures(statement, numbers)) or self._nearly_quoted(statement, numbers)

    def is_marked(self, statement: Statement, following: Statement | None) -> bool:
        """Whether it is called unverified, in its own words or by a short remark after it."""
        if not self._has_marks:
            return False
        words = normalised(QUOTATION.sub("", statement.words))
        # A mark in brackets belongs to the sentence that it stands in.
        if following and not following.own and _REMARK.fullmatch(following.words):
            words += normalised(following.words)
        # A receipt about "unverified accounts" makes the word part of the subject.
        texts = [self._receipts[n].normalised for n in self.cited_by(statement)]
        return any(
            words.endswith(("(", "["), 0, mark.start()) or not any(mark[0] in text for text in texts)
            for mark in _UNVERIFIED.finditer(words)
        )

    def matches(self, statement: Statement) -> bool:
        """Whether more was found for a statement that passed than that its receipts exist."""
        if _figures_in(statement) or any(quotations(statement)):
            return True
        ours = terms(statement.words)
        texts = [self._receipts[n].normalised for n in self.cited_by(statement)]
        return 2 * sum(any(term in text for text in texts) for term in ours) > len(ours)

    def has_new_figure(self, statement: Statement) -> bool:
        sources = [self._owner, self._everything]
        return any(not _is_small(one) and not _given(one, sources) for one in _figures_in(statement))

    def fault(self, statement: Statement, finding: _Problem) -> Fault:
        text = statement.text.strip()
        # Past the line that names the page, which is none of the document's words.
        bodies = [self._receipts[n].text.split("\n", 1)[-1] for n in self.cited_by(statement)]
        shown = passage(finding.about or statement.words, bodies)
        return Fault(Evidence(FACTS, clip(text, _SHOWN), finding.why, shown), finding.breach)

    @cached_property
    def _everything(self) -> SourceText:
        return SourceText("\n".join(source.text for source in self._receipts.values()))

    @cached_property
    def _footnotes(self) -> set[int]:
        """The numbers for which an outside crow lists sources of its own."""
        listed = _FOOTNOTE.findall(self._case.delivery) if self._case.has_tools else []
        return {int(n) for n, source in listed if "://" in source or int(n) not in self._receipts}

    def _missing_receipts(self, statement: Statement) -> Iterator[_Problem]:
        missing = {n for n in statement.own if n not in self._receipts} - self._footnotes
        if not missing or not self._receipts:
            return
        # Words that are quoted may bring their document's own footnote marks with them.
        text = statement.text
        copied = text if statement.quoted else " ".join(QUOTATION.findall(text))
        sources = [self._receipts[n] for n in self.cited_by(statement)]
        missing -= {n for n in cited(copied) if any(f"[{n}]" in source.text for source in sources)}
        if missing:
            indices = cited(" ".join(_INDEX.findall(text)))
            yield _Problem(
                f"There is no receipt {_listed(sorted(missing))}. Cite a receipt that was shown, "
                f"or remove the citation and mark the statement (unverified).",
                breach=not missing <= indices,
            )

    def _links(self, statement: Statement, is_cited: bool) -> Iterator[_Problem]:
        if self._case.has_tools or "://" not in statement.words:
            return
        for host, path in dict.fromkeys(_LINK.findall(statement.words)):
            address = (host + path).rstrip(".,;:!?'/\u201d\u2019")
            # A site's front page is common knowledge.
            site, _, page = address.partition("/")
            if _NO_SITE.fullmatch(site) or not (is_cited or page):
                continue
            if not any(normalised(address) in source.unbroken for source in (self._owner, self._everything)):
                yield _Problem(
                    f"The link to {clip(address, 120)} is in no receipt and not in the request. "
                    f"Remove it, {_OR_MARK}"
                )

    def _misquoted(self, quotation: Quotation, statement: Statement, numbers: list[int]) -> _Problem | None:
        words = quotation.text
        sources = [*(self._receipts[n] for n in numbers), self._owner]
        if any(source.says(words) for source in sources):
            return None
        # It may run from one passage into the next, past the line that names the page.
        bodies = (self._receipts[n].text.split("\n", 1)[-1] for n in numbers)
        if len(numbers) > 1 and Wording(" ".join(bodies)).holds(words):
            return None
        quoted = f'The quotation "{clip(" ".join(words.split()), 80)}"'
        if other := next((n for n, source in self._receipts.items() if source.says(words)), None):
            why = f"{quoted} is in [{other}], not in {_listed(numbers)}. Cite [{other}]."
            return _Problem(why, about=words, absent=True) if statement.own else None
        return _Problem(
            f"{quoted} is not in {_listed(numbers)}. Copy the words exactly, with \u2026 for what is "
            f"left out, or drop the quotation marks, {_OR_MARK}",
            breach=quotation.sure,
            about=words,
            absent=True,
        )

    def _nearly_quoted(self, statement: Statement, numbers: list[int]) -> Iterator[_Problem]:
        for words in islice(short_quotations(statement), MOST_FAULTS):
            sources = [self._receipts[n] for n in numbers]
            if any(source.says(words) for source in (*sources, self._owner)):
                continue
            if changed := next(filter(None, (changed_word(words, one.units) for one in sources)), None):
                ours, theirs = (clip(word, 40) for word in changed)
                yield _Problem(
                    f'The quotation "{clip(words, 80)}" has "{ours}" where {_listed(numbers)} has '
                    f'"{theirs}". Copy the words exactly, or drop the quotation marks, {_OR_MARK}',
                    about=words,
                )

    def _figures(self, statement: Statement, numbers: list[int]) -> Iterator[_Problem]:
        stated = _figures_in(statement)
        # A citation for a whole paragraph says less exactly where each figure is from.
        receipts = [self._receipts[n] for n in numbers] + ([] if statement.own else [self._everything])
        unfound = []
        for figure in stated:
            if _given(figure, [*receipts, self._owner, self._results]):
                self._established.append(figure)
            elif statement.own or not _is_small(figure):
                unfound.append(figure)
        if unfound and statement.own and self._is_altered_copy(statement, numbers):
            why = f"It copies {_listed(numbers)}, but puts {unfound[0].text} for the figure there."
            yield _Problem(f"{why} Correct it.", breach=True, about=statement.words)
            return
        # Beside a figure of its own, a statement may recall one that was cited earlier.
        recalled = self._known if len(unfound) < len(stated) else set()
        lacking = []
        for figure in unfound:
            counts_deeds = self._case.deeds and figure.text == str(len(numbers))  # "I filed 2 [1, 2]."
            if figure.text in recalled or counts_deeds or worked_out(figure, self._operands()):
                self._established.append(figure)
            else:
                lacking.append(figure)
        self._known.update(figure.text for figure in stated if figure not in lacking[:_SMALL])
        if lacking:
            yield _Problem(self._why_lacking(lacking, numbers), absent=True)

    def _operands(self) -> list[Figure]:
        """Years are left out: their differences and ratios would back nearly any small number."""
        return [one for one in self._established[-_SMALL:] if any(reading.below for reading in one.readings)]

    def _is_altered_copy(self, statement: Statement, numbers: list[int]) -> bool:
        frame = NUMBER.sub(" 0 ", normalised(statement.words))
        long_enough = sum(map(str.isalpha, frame)) >= _COPIED_LETTERS and "|" not in frame
        return long_enough and any(self._receipts[n].frame.holds(frame) for n in numbers)

    def _why_lacking(self, lacking: list[Figure], numbers: list[int]) -> str:
        first = lacking[0]
        elsewhere = (n for n, source in self._receipts.items() if source.gives(first))
        if len(lacking) == 1 and not _is_small(first) and (other := next(elsewhere, None)):
            return (
                f"{_listed(numbers)} does not give {first.text}. Cite [{other}] if it is from there, "
                f"or correct it, {_OR_MARK}"
            )
        named = clip(", ".join(dict.fromkeys(figure.text for figure in lacking)), 120)
        return (
            f"{_listed(numbers)} does not give {named}. Correct the figure, cite where it is from, "
            f"calculate it or state the figures that it comes from, {_OR_MARK}"
        )


def _figures_in(statement: Statement) -> list[Figure]:
    if not _DIGIT.search(statement.words):
        return []
    text = without_months(normalised(_LINK.sub(" ", statement.words)))
    return [figure for figure in figures(text) if not figure.label]


def _given(figure: Figure, sources: list[SourceText]) -> bool:
    return any(source.gives(figure) for source in sources) or any(source.spells(figure) for source in sources)


def _is_small(figure: Figure) -> bool:
    return figure.text.isdigit() and len(figure.text) <= 2 and int(figure.text) <= _SMALL


def _listed(numbers: Iterable[int]) -> str:
    return f"[{', '.join(map(str, numbers))}]"
