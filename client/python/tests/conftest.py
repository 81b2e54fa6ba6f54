import os
import socket

import pytest
from hypothesis import HealthCheck, settings

from support import DEVICE, KERNEL_DEVICE
from support.hosts import Resolver
from support.proxy import Proxy
from support.server import Server

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("REMGPU_TEST_EXAMPLES", "30")),
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# scikit-learn's dispatch needs this before SciPy is imported.
os.environ["SCIPY_ARRAY_API"] = "1"
# It must come before any import of the package.
RESOLVER = Resolver()


@pytest.fixture(scope="session", autouse=True)
def _no_settings_of_the_user():
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("REMGPU_") and not name.startswith("REMGPU_TEST_"):
                patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    devices = ",".join(dict.fromkeys([DEVICE, KERNEL_DEVICE]))
    started = Server(tmp_path_factory.mktemp("server"), devices=devices)
    yield started
    started.kill()


@pytest.fixture(scope="session")
def client(server):
    import remgpu

    return remgpu.connect(server.url)


@pytest.fixture(scope="module")
def gpu(client):
    with client.context(DEVICE) as context:
        yield context


@pytest.fixture
def start_server(tmp_path_factory):
    """Starts servers with only the CPU device, for tests that harm or configure them."""
    servers = []

    def start(*arguments, **options):
        home = tmp_path_factory.mktemp("server")
        servers.append(Server(home, "--warm-workers", "0", *arguments, **options))
        return servers[-1]

    yield start
    for started in servers:
        started.kill()


@pytest.fixture
def proxy(server):
    started = Proxy(server.port)
    yield started
    started.close()


@pytest.fixture
def dead_url():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def hosts():
    """Stands in for DNS: host names, each with a list of addresses."""
    with RESOLVER.answering() as known:
        yield known
