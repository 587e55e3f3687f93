"""Only two Cassandra clusters run at once."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

from tests.oracles.referee import places


def test_a_third_cluster_waits_for_the_place_of_one_that_ends(monkeypatch, tmp_path):
    is_waiting = Event()
    monkeypatch.setattr(places, "ROOT", tmp_path)
    monkeypatch.setattr(places, "sleep", lambda _: is_waiting.set())

    def third():
        with places.take_place() as place:
            return place.number, place.folder.exists()

    with ThreadPoolExecutor() as pool, places.take_place() as first:
        with places.take_place() as second:
            second.folder.mkdir()
            waiting = pool.submit(third)
            assert is_waiting.wait(60) and not waiting.done()
        assert (first.number, waiting.result()) == (0, (1, False))
