"""Real schedulers, workers and commands. They are forked from one process that has imported
bigcooc, which saves two seconds on each.
"""

import asyncio
import multiprocessing
import os
import signal
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import dask
from distributed import Scheduler, Worker

from bigcooc.cli import main
from bigcooc.cluster import clients
from tests.faults.trap import Trap

PATIENCE = 180  # seconds: only a hang takes this long

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["bigcooc.cli", "bigcooc.jobs.runner", "distributed", "pytest"])
_NUMBERS = count()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def _begin(log, environment, function, *args):
    os.setpgid(0, 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # ignored, if run in the background
    os.environ.clear()
    os.environ.update(environment)
    dask.config.refresh()
    dask.config.set(clients.UNMONITORED)
    with open(log, "a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    function(*args)


class Child:
    """A function in a process group of its own, with this process's present environment."""

    def __init__(self, folder, function, *args):
        self.log = Path(folder) / f"{function.__name__}-{next(_NUMBERS)}.log"
        self.log.touch()
        self.process = _FORKS.Process(
            target=_begin, args=(self.log, dict(os.environ), function, *args)
        )
        self.process.start()
        self.pid = self.process.pid

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.kill()

    @property
    def output(self):
        return self.log.read_text("utf-8", "replace")

    def kill(self):
        self.process.kill()
        self.process.join()

    def ends(self, status):
        """Wait for its end, which must have this status and show no traceback."""
        self.process.join(PATIENCE)
        assert self.process.exitcode == status, self.output
        assert "Traceback" not in self.output, self.output
        return self.output

    def succeeds(self):
        return self.ends(0)

    def fails(self):
        """Returns the error, which must be the last line."""
        last_line = self.ends(1).splitlines()[-1]
        assert last_line.startswith("error: "), self.output
        return last_line


def serve_scheduler(address_file, prepare):
    async def serve():
        protocol = "tls" if dask.config.get("distributed.comm.require-encryption") else "tcp"
        place = {"protocol": protocol, "host": "127.0.0.1", "port": 0}
        async with Scheduler(**place, dashboard_address="127.0.0.1:0") as server:
            address_file.write_text(server.address)
            await server.finished()

    prepare()
    asyncio.run(serve())


def serve_worker(address, threads, trap, prepare):
    async def serve():
        options = {"nthreads": threads, "memory_limit": "4GB", "name": os.getpid()}
        async with Worker(
            address, host="127.0.0.1", local_directory=trap.folder, **options
        ) as server:
            await server.finished()

    trap.install()
    prepare()
    asyncio.run(serve())


def nothing():
    pass


class Fleet:
    """A scheduler, its workers, and the commands sent to it. `prepare` runs first in a child."""

    def __init__(self, folder, prepare=nothing):
        self.folder, self.trap = folder, Trap(folder)
        self.workers, self.commands = {}, []
        address_file = folder / "address"
        address_file.touch()
        self.scheduler = Child(folder, serve_scheduler, address_file, prepare)
        self.address = wait_until(address_file.read_text)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for child in [*self.commands, *self.workers.values(), self.scheduler]:
            child.kill()

    @contextmanager
    def client(self):
        # A test may have set up TLS in the environment.
        with dask.config.set(dask.config.merge(dask.config.config, dask.config.collect_env())):
            client = clients.remote(self.address, timeout=30)
        with client:
            yield client

    def _settle(self):
        def names(client):
            return {w["name"] for w in client.scheduler_info(n_workers=-1)["workers"].values()}

        with self.client() as client:
            wait_until(lambda: names(client) == self.workers.keys())

    def add_worker(self, threads=1, prepare=nothing):
        worker = Child(self.folder, serve_worker, self.address, threads, self.trap, prepare)
        self.workers[worker.pid] = worker
        self._settle()
        return worker.pid

    def kill_worker(self, pid):
        self.workers.pop(pid).kill()
        self._settle()

    def resize(self, workers):
        while len(self.workers) > workers:
            self.kill_worker(max(self.workers))
        while len(self.workers) < workers:
            self.add_worker()

    def start(self, *words, entry=main):
        arguments = [*map(str, words), "--scheduler", self.address]
        self.commands.append(Child(self.folder, entry, arguments))
        return self.commands[-1]

    def catch(self, command):
        """Wait until a worker is held in the trap, and return its process id."""
        wait_until(lambda: self.trap.caught() or not command.process.is_alive())
        assert self.trap.caught(), command.output
        return self.trap.caught()

    def wait_until_idle(self):
        with self.client() as client:
            wait_until(lambda: not any(client.run(_is_busy).values()))


def _is_busy(dask_worker):
    return bool(dask_worker.state.executing or dask_worker.state.ready)
