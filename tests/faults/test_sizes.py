"""A text is stored once, however often it is used. bench/sizes.py prints the figures."""

import pytest

from crows_shared.protocol.subjects import TEXTS
from tests.support import sizes


@pytest.fixture
async def roomy(start, api):
    return await start(**sizes.ROOMY | api.environ)


async def test_a_100_kb_source_over_20_items_adds_under_500_kb_and_a_rerun_does_not_store_it_again(roomy):
    first = await sizes.a_list_with_a_source(roomy)
    assert 100_000 < first[TEXTS] < sum(first.values()) < 500_000
    assert sum((await sizes.a_list_with_a_source(roomy)).values()) < 10_000  # nothing flies
    for terms in ({"again": True}, {"key": "another list"}):
        later = await sizes.a_list_with_a_source(roomy, **terms)
        assert later[TEXTS] < first[TEXTS] - 90_000
        assert sum(later.values()) < sum(first.values()) - 80_000


@pytest.mark.parametrize("addressed", [True, False], ids=["asked", "unasked"])
async def test_a_17_byte_delivery_to_a_request_with_large_sources_writes_little(roomy, addressed):
    assert 17 < sum((await sizes.a_short_delivery(roomy, addressed)).values()) < 5_000
