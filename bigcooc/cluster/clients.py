"""Getting a Dask client: to the user's scheduler, or to a cluster started on loopback."""

import logging
import os
import sys
import time
import types
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster
from distributed.client import AllExit

from bigcooc.errors import BigcoocError

CONNECT_SECONDS, RECONNECT_SECONDS = 10, 60
CONNECT_ATTEMPTS = 5

# Dask's own measurements, which only its dashboard shows, would take a twentieth of a core.
UNMONITORED = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "5s",
}
_QUIET = UNMONITORED | {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.admin.large-graph-warning-threshold": "1GB",
}
# Dask has glibc hand freed memory back at once, and faulting it in again takes a fifth of the time
# of reading text or of training. Workers with a limit to keep to are left as they are.
ROOMY_HEAP = {
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TOP_PAD_": str(64 << 20),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}
# A terminal sends Ctrl-C to our workers too. It is for the client, which then closes them.
_IGNORE_INTERRUPTS = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Not the waits that an interruption cuts short, nor the timer of a connection's next batch
    of messages, which Dask may leave behind as a cluster closes.
    """
    error = record.exc_info and record.exc_info[1]
    is_timer = isinstance(error, TimeoutError) and error.args == ("Timeout",)
    return not (is_timer or isinstance(error, AllExit))


logging.getLogger("asyncio").addFilter(_is_worth_logging)


def remote(address: str, timeout: float) -> Client:
    connect = partial(Client, address, timeout=timeout, set_as_default=False)
    try:
        for _ in range(CONNECT_ATTEMPTS - 1):
            # Dask's handshake fails if another client cancels its tasks at that moment.
            with suppress(AssertionError):
                return connect()
        return connect()
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        reason = f" ({error.__cause__})" if "SSL" in repr(error.__cause__) else ""
        raise BigcoocError(f"cannot reach a scheduler at {address}: {error}{reason}") from None


def wait_until_connected(client: Client) -> None:
    while client.status == "connecting":
        time.sleep(0.1)
    if client.status != "running":
        raise BigcoocError("the Dask client is closed")


@contextmanager
def local(workers: int | None, memory_limit: int | None, in_process: bool) -> Iterator[Client]:
    # Kernels release the GIL, so one worker's threads use every core, and start at once.
    workers = workers or 1
    encrypted = dask.config.get("distributed.comm.require-encryption", None)
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_QUIET))
        if not in_process:
            stack.enter_context(main_module_hidden())
        stack.enter_context(environment_restored({}))  # for workers that restart
        roomy = {} if in_process or memory_limit else ROOMY_HEAP
        with environment_restored(roomy):
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=max(1, CPU_COUNT // workers),
                processes=not in_process,
                memory_limit=memory_limit or "auto",
                host="127.0.0.1",
                protocol="tls://" if encrypted else "tcp://",
                dashboard_address="127.0.0.1:0",
                worker_dashboard_address=None,
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
                preload=[] if in_process else [_IGNORE_INTERRUPTS],
            )
        client = stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))
        try:
            yield client
        except KeyboardInterrupt:
            if in_process:  # or closing would wait for the running tasks
                for worker in cluster.workers.values():
                    cluster.sync(worker.close, executor_wait=False)
            raise


@contextmanager
def environment_restored(defaults: dict[str, str]) -> Iterator[None]:
    """Dask sets its workers' variables in this process too, where they would hold the user's own
    libraries to one thread.
    """
    before = dict(os.environ)
    os.environ.update(defaults | before)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def main_module_hidden() -> Iterator[None]:
    """Keep new processes from running the user's script, which may have no `__main__` guard."""
    main = sys.modules["__main__"]
    sys.modules["__main__"] = types.ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main
