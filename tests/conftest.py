import gc
import os

import dask
import pytest
from hypothesis import HealthCheck, settings

# As a command does. Idle BLAS threads would take the cores from the other test processes.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
gc.set_threshold(20_000)

from bigcooc.cluster import Cluster, clients  # noqa: E402

dask.config.set(clients.UNMONITORED)  # for the clusters that tests start themselves

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers(config):
    """One more than the cores, as many tests wait. Tests chosen by name run in this process."""
    if config.args_source is config.ArgsSource.ARGS or config.option.keyword:
        return 0
    return min((os.cpu_count() or 1) + 1, 4)


@pytest.fixture(scope="session")
def cluster():
    """The default cluster: one worker with threads, in this process."""
    with Cluster() as threads:
        yield threads


@pytest.fixture(scope="session")
def process_cluster():
    with Cluster(workers=2) as processes:
        yield processes


@pytest.fixture
def limit_workers(monkeypatch):
    """Call it with the bytes that every worker should seem to have."""
    workers = Cluster.workers

    def limit(size):
        def limited(cluster):
            return {at: each | {"memory_limit": size} for at, each in workers(cluster).items()}

        monkeypatch.setattr(Cluster, "workers", limited)

    return limit
