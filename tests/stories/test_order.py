"""Which waiting flight gets a free slot. No server is needed."""

from contextlib import closing

import pytest

from crows_shared.settings import Settings
from tests.stories.test_second_chances import fly, run
from tests.support.world import World


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path, Settings(flock_cap=2, tokens_per_item=100_000, tokens_per_list=10**7))
    with closing(world.db):
        yield world


def merges_before_the_last_crow(flown):
    return flown[: len(flown) - flown[::-1].index("crow")].count("merge")


def test_a_list_finishes_item_by_item_until_its_last_crows_go_before_merges(world):
    run(world, 6, "Write a split note")
    flown = fly(world)
    assert flown.count("merge") == 6
    assert merges_before_the_last_crow(flown) == 2
