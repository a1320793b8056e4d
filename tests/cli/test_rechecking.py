"""An output whose check failed is checked again from the terminal."""


async def test_c_checks_an_output_again_on_a_private_flock(crows, api):
    crows.write("Write a haiku\n")
    api.control(status={"systemone": 400})
    assert (await crows("run", "todo.txt", "--yes", "--json", **api.environ)).statuses == ["waiting"]
    api.control(status={})
    written = api.stats()["calls"]["messages"]
    ended = await crows("review", typed="c\ny\n", **api.environ)
    assert (ended.status, ended.err.count("c to check again")) == (0, 1)
    assert "1 accepted" in crows.read() and api.stats()["calls"]["messages"] == written
