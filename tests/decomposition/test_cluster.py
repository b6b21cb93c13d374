import os
import socket
import sys

import pytest
from decomposition.two_stage import newsvendor, random_model

import optkit as ok
from optkit.solvers import cluster
from optkit.solvers.contract import Options
from optkit.solvers.decomposition import splitting
from optkit.solvers.run import solve

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as workers,
        distributed.Client(workers, set_as_default=False) as client,
    ):
        yield client


def test_a_map_by_address_keeps_items_whole_and_raises_their_errors(client):
    address = client.scheduler.address
    items = [(len, "not a task"), (1, 2, 3)]
    assert sorted(cluster.map_unordered(len, items, address)) == [(0, 2), (1, 3)]
    with pytest.raises(ZeroDivisionError):
        list(cluster.map_unordered(lambda item: 1 / item, [1, 0], address))


def test_a_map_survives_a_lost_worker(client, tmp_path):
    def square(item):
        if item == 3 and not (tmp_path / "lost").exists():
            (tmp_path / "lost").touch()
            os._exit(1)
        return item**2

    assert dict(cluster.map_unordered(square, range(6), client)) == {item: item**2 for item in range(6)}
    assert (tmp_path / "lost").exists()


def test_blocks_are_sent_once_and_survive_a_lost_worker(client, monkeypatch):
    client.wait_for_workers(2)
    monkeypatch.setattr(splitting, "SMALLEST_SHARE", 1)
    placed, lost, place = [], [], cluster.place
    monkeypatch.setattr(cluster, "place", lambda *given: placed.append(place(*given)) or placed[-1])

    def report(objective, bound, x):
        if objective is not None and not lost:
            lost.extend(client.who_has(placed[0][:1])[placed[0][0].key])
            client.restart_workers(lost)

    problem = random_model(1, 200, varying=("technology",), risk="worst").compile().problem
    found = solve(problem, "lshaped", Options(scheduler=client, report=report))
    assert (found.status, found.verified) == ("optimal", True)
    assert found.objective == pytest.approx(solve(problem, "highs").objective)
    assert len(placed) == 1 and len(placed[0]) > 1 and lost


def test_samples_give_the_same_answer_on_a_cluster(client):
    def build(seed, size):
        days, m = ok.Scenarios("day", range(size)), ok.Model()
        m.minimize(ok.expected(abs(m.var("x") - ok.data([seed % (7 + day) for day in days], days))))
        return m

    here, there = (ok.saa(build, 9, replications=3, scheduler=each) for each in (None, client))
    assert here.interval == pytest.approx(there.interval)


def test_a_scheduler_that_is_not_there(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(ok.OptkitError, match="Cannot reach a Dask scheduler"):
            newsvendor(0, 5).solve("lshaped", scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ok.OptkitError, match=r"pip install distributed"):
        list(cluster.map_unordered(abs, [1], "anything"))
