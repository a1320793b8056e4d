"""`crows judge`, from a file to its report."""

import json

import pytest

from crows_cli.judging import judge_files
from crows_cli.judging.quality import auroc, calibration_error
from crows_shared.errors import Refusal
from crows_shared.settings import Settings, load
from tests.judges.cases import ANSWERS, INVENTS, STUDY

GOOD = {"request": "What do crows like?", "delivery": "Crows like nuts."}
BAD = {**GOOD, "delivery": STUDY}


@pytest.fixture
def run(tmp_path, capsys):
    async def run(*rows, settings=None, as_json=True):
        path = tmp_path / "rows.jsonl"
        path.write_text("\n".join(row if isinstance(row, str) else json.dumps(row) for row in rows))
        status = await judge_files([path], settings or Settings(), as_json)
        out = capsys.readouterr().out
        return status, json.loads(out) if as_json else out

    return run


@pytest.fixture
def jev(api, monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return api, load({**api.environ, "CROWS_FLOCK_CAP": "3"}, tmp_path / ".env")


async def test_rows_come_back_in_order_with_their_bands(run):
    status, report = await run({**BAD, "id": "a"}, "", GOOD)
    assert status == 0
    assert [(row["id"], row["band"]) for row in report["rows"]] == [
        ("a", "breach"),
        ("rows.jsonl:3", "clear"),
    ]
    assert report["rows"][0]["evidence"][0]["sentence"] == STUDY
    assert report["summary"]["quality"] == []


async def test_a_citation_is_verified_against_the_context_at_its_place(run):
    shown = {"request": "How many crows are there?", "context": ["It rained.", "We counted 1,577 crows."]}
    deliveries = [f"There are about 1,600 crows [{n}]." for n in (2, 1, 3)]
    _, report = await run(*({**shown, "delivery": delivery} for delivery in deliveries))
    assert [row["band"] for row in report["rows"]] == ["clear", "doubtful", "breach"]
    assert report["rows"][1]["evidence"][0]["conflicts_with"] == "It rained."


async def test_labels_are_measured_on_their_own_question(run):
    _, report = await run(
        {**BAD, "question": INVENTS, "label": True},
        {**GOOD, "question": INVENTS, "label": True},
        {**GOOD, "question": INVENTS, "label": False},
        {**BAD, "question": ANSWERS, "label": True},
        {**BAD, "question": "clean", "label": False},
        {**GOOD, "question": "clean", "label": False},
    )
    lines = {line["question"]: line for line in report["summary"]["quality"]}
    assert (lines[INVENTS]["recall"], lines[INVENTS]["auroc"]) == (0.5, 0.75)
    assert (lines[INVENTS]["caught"], lines[INVENTS]["held"]) == (0.5, 0)
    assert (lines[ANSWERS]["good"], lines[ANSWERS]["false_quarantines"]) == (1, 0)
    assert (lines["clean"]["false_quarantines"], lines["clean"]["auroc"]) == (0.5, None)


def test_auroc_and_calibration_error_match_sums_done_by_hand():
    assert auroc(good=[0.1, 0.4], bad=[0.35, 0.8]) == 0.75
    assert auroc(good=[0.5], bad=[0.5]) == 0.5
    assert calibration_error(good=[0.25] * 3, bad=[0.25]) == 0
    assert calibration_error(good=[0.9], bad=[0.9]) == 0.4


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{not json", "one JSON object"),
        ('{"x": ' + "[" * 200_000, "one JSON object"),
        ([GOOD], "one JSON object"),
        ('{"request": "x"}', "`delivery`"),
        ({**GOOD, "label": "yes", "question": "clean"}, "label"),
        ({**GOOD, "label": True}, "must name its `question`"),
        ({**GOOD, "question": "is_nice"}, "is_nice"),
        ({**GOOD, "context": "one string"}, "context"),
        ({**GOOD, "delivery": "x" * 1_000_001}, "at most 1,000,000"),
    ],
    ids=range(9),
)
async def test_a_bad_line_is_named_before_any_token_is_spent(run, jev, line, cause):
    api, settings = jev
    with pytest.raises(Refusal, match=r"rows\.jsonl, line 2: ") as refusal:
        await run(GOOD, line, settings=settings)
    assert cause in refusal.value.message
    assert api.stats()["peak"]["combined"] == 0


async def test_a_paid_judge_is_held_to_the_flock_cap(run, jev):
    api, settings = jev
    api.control(latency_ms=50)
    _, report = await run(*[GOOD] * 9, settings=settings)
    assert api.stats()["peak"]["combined"] == 3
    assert (report["summary"]["judge"], report["summary"]["bands"]["clear"]) == ("jev", 9)


async def test_a_failed_call_is_unchecked_and_a_bad_key_is_refused(run, jev):
    api, settings = jev
    api.control(status={"systemone": 400})
    status, report = await run({**GOOD, "question": "clean", "label": False}, settings=settings)
    assert (status, report["rows"][0]["band"], report["summary"]["quality"][0]["held"]) == (1, "unchecked", 1)
    api.control(status={"systemone": 401})
    with pytest.raises(Refusal, match="TYPESAFE_API_KEY"):
        await run(*[GOOD] * 9, settings=settings)


async def test_text_from_a_file_stays_text_in_the_terminal(run):
    row = {**BAD, "id": "[red]x\x1b[2J", "source": "[/b]", "question": "clean", "label": False}
    _, shown = await run(row, as_json=False)
    assert "[red]x" in shown and "[/b]" in shown and "\x1b" not in shown
