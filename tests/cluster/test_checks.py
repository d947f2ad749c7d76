"""What is wrong with a cluster is reported, and before the work where that can be known."""

import asyncio
import shutil
import socket
import sys
from functools import partial

import dask
import pytest
from distributed import Scheduler

from bigcooc import source
from bigcooc.cli import main
from bigcooc.cluster import clients, health
from bigcooc.store import files
from tests.faults.processes import Child, Fleet, wait_until
from tests.faults.stages import STAGES

INGEST, COUNT, WEIGHT, *_ = STAGES


def with_own_disk(shared, own):
    """As on a machine where another disk is mounted under the same name."""
    locate = files.locate
    files.locate = lambda url: locate(str(url).replace(str(shared), str(own)))


def with_changed(name, folder):
    ignored = shutil.ignore_patterns("__pycache__")
    source._PACKAGE = shutil.copytree(source._PACKAGE, folder / "bigcooc", ignore=ignored)
    with (source._PACKAGE / name).open("a") as file:
        file.write("\n")


def with_other_opencc(folder):
    (folder / "opencc-1.0.dist-info").mkdir()
    (folder / "opencc-1.0.dist-info/METADATA").write_text("Name: opencc\nVersion: 1.0\n")
    sys.path.insert(0, str(folder))


def started_before_an_upgrade(folder):
    source.LOADED = "0.0.1"


def without_bigcooc(folder):
    sys.modules["bigcooc.cluster.health"] = None


def with_news_in_the_first_handshake():
    add_client, news = Scheduler.add_client, [{"op": "cancelled-keys", "keys": []}]

    async def add_with_news(scheduler, comm, client, versions):
        if news:
            asyncio.get_running_loop().call_soon(scheduler.report, news.pop())
        await add_client(scheduler, comm, client, versions)

    Scheduler.add_client = add_with_news


def impatient(arguments):
    clients.CONNECT_SECONDS, health.WATCH_SECONDS, health.WORKER_WAIT_SECONDS = 3, 0.1, 0.5
    clients.RECONNECT_SECONDS = 3
    dask.config.set({"distributed.comm.timeouts.connect": "5s"})
    main(arguments)


@pytest.fixture(scope="module")
def partly_blind(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    with Fleet(folder) as fleet:
        fleet.add_worker()
        fleet.add_worker(prepare=partial(with_own_disk, folder / "private", folder / "own"))
        yield fleet


def test_a_worker_that_cannot_see_the_output_is_named(partly_blind, inputs, stage):
    out = partly_blind.folder / "private" / stage.name
    assert f"cannot see {out}" in partly_blind.start(*inputs.command(stage, out)).fails()
    assert not [url for url in partly_blind.trap.written() if "shard" in url or "zarr" in url]


@pytest.mark.parametrize("stage", [INGEST, COUNT], ids=lambda stage: stage.name)
def test_a_worker_that_cannot_see_the_input_is_named(partly_blind, inputs, stage, out):
    source = partly_blind.folder / "private-inputs" / stage.source
    source.parent.mkdir(exist_ok=True)
    source.symlink_to(inputs.folder / stage.source)
    assert f"cannot see {source}" in partly_blind.start(*inputs.command(stage, out, source)).fails()


def test_a_late_worker_with_a_disk_of_its_own_leaves_nothing_that_looks_whole(
    empty_fleet, inputs, out, tmp_path
):
    fleet = empty_fleet
    first = fleet.add_worker()
    fleet.trap.arm(WEIGHT.midway)
    command = fleet.start(*inputs.command(WEIGHT, out))
    fleet.catch(command)
    fleet.add_worker(prepare=partial(with_own_disk, out, tmp_path / "own"))
    fleet.kill_worker(first)
    assert "check that every worker shares" in command.fails()
    assert not (out / "manifest.json").exists()


@pytest.mark.parametrize(
    ("who", "change", "problem"),
    [
        ("worker", partial(with_changed, "rows.py"), "has bigcooc"),
        ("worker", partial(with_changed, "data/strokes.txt"), "has bigcooc"),
        ("worker", with_other_opencc, "opencc 1.0,"),
        ("worker", started_before_an_upgrade, "restart it"),
        ("worker", without_bigcooc, "cannot load bigcooc"),
        ("scheduler", partial(with_changed, "rows.py"), "has bigcooc"),
        ("scheduler", without_bigcooc, "cannot load bigcooc"),
    ],
)
def test_another_bigcooc_is_named(inputs, out, tmp_path, who, change, problem):
    prepare = partial(change, tmp_path)
    with Fleet(tmp_path, **{"prepare": prepare} if who == "scheduler" else {}) as fleet:
        fleet.add_worker(**{"prepare": prepare} if who == "worker" else {})
        error = fleet.start(*inputs.command(COUNT, out)).fails()
        assert who in error and problem in error
        assert not fleet.trap.written()


@pytest.mark.parametrize("stage", [COUNT, STAGES[4]], ids=lambda stage: stage.name)
def test_a_scheduler_that_dies_ends_the_run(empty_fleet, inputs, stage, out):
    fleet = empty_fleet
    fleet.add_worker()
    fleet.trap.arm(stage.midway)
    command = fleet.start(*inputs.command(stage, out), entry=impatient)
    fleet.catch(command)
    fleet.scheduler.kill()
    assert "the scheduler was lost" in command.fails()
    assert not [*out.rglob("lease")]


def test_a_run_outlasts_the_loss_of_every_worker(empty_fleet, inputs, out):
    fleet = empty_fleet
    fleet.add_worker()
    fleet.trap.arm(COUNT.midway)
    command = fleet.start(*inputs.command(COUNT, out), entry=impatient)
    fleet.kill_worker(fleet.catch(command))
    wait_until(lambda: "no workers left" in command.output)
    fleet.add_worker()
    command.succeeds()
    inputs.assert_exact(COUNT, out)


def test_a_task_that_kills_every_worker_ends_the_run(tmp_path, inputs, out, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    with Fleet(tmp_path) as fleet:
        fleet.add_worker()
        fleet.trap.arm(COUNT.midway)
        command = fleet.start(*inputs.command(COUNT, out))
        fleet.kill_worker(fleet.catch(command))
        assert "workers kept dying" in command.fails()


def test_a_client_connects_while_another_cancels_its_tasks(tmp_path):
    fleet = Fleet(tmp_path, prepare=with_news_in_the_first_handshake)
    with fleet, clients.remote(fleet.address, timeout=30) as client:
        assert client.status == "running"


def test_a_local_cluster_without_memory_ends_the_run(inputs, out, tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE", "0.000001")
    with Child(tmp_path, impatient, list(map(str, inputs.command(STAGES[4], out)))) as command:
        assert "paused for lack of memory" in command.fails()


def test_a_scheduler_without_workers_is_named(empty_fleet, inputs, out):
    command = empty_fleet.start(*inputs.command(COUNT, out), entry=impatient)
    assert "no worker joined" in command.fails()


@pytest.mark.parametrize(
    "address", ["tcp://127.0.0.1:{port}", "127.0.0.1:port", "http://127.0.0.1:{port}"]
)
def test_an_unreachable_scheduler_is_named(inputs, out, tmp_path, address):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = address.format(port=unused.getsockname()[1])
        words = [*map(str, inputs.command(COUNT, out)), "--scheduler", address]
        with Child(tmp_path, impatient, words) as command:
            assert f"cannot reach a scheduler at {address}" in command.fails()
    assert not (out / "manifest.json").exists()
