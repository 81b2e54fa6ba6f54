import numpy as np
import pytest

import remgpu
from remgpu import blas, errors
from support import DEVICE, eventually, raises


@pytest.fixture
def gpu(proxy):
    with remgpu.connect(proxy.url).context(DEVICE) as context:
        yield context


@pytest.mark.parametrize("upwards", [True, False], ids=["commands", "replies"])
def test_each_command_runs_once_across_dropped_connections(gpu, proxy, upwards):
    one, total = gpu.asarray([1.0]), gpu.zeros(1)
    cuts = proxy.after(1000, proxy.cut, upwards, times=5)
    for step in range(1, 201):
        for _ in range(5):
            blas.axpy(one, total)
        assert total.item() == 5 * step
    assert len(cuts) == 5


def test_a_lost_command_runs_although_nothing_waits_for_it(gpu, proxy, server):
    x = gpu.zeros(1237)
    assert '"1237"' in server.run("mem", "--json")
    cuts = proxy.after(1, proxy.cut)
    del x
    eventually(lambda: '"1237"' not in server.run("mem", "--json"))
    assert cuts


def test_transfers_survive_dropped_connections(gpu, proxy):
    host = np.arange(1 << 20, dtype="float64")
    upload_cuts = proxy.after(3 << 20, proxy.cut, times=2)
    x = gpu.asarray(host)
    download_cuts = proxy.after(3 << 20, proxy.cut, upwards=False, times=2)
    assert np.array_equal(x, host)
    assert (len(upload_cuts), len(download_cuts)) == (2, 2)


def test_a_node_that_stays_away_is_lost(start_server):
    server = start_server()
    with remgpu.connect(server.url).context(lease=1) as gpu:
        x = gpu.zeros(1)
        server.kill()
        for _ in range(2):
            with pytest.raises(errors.NodeLostError, match=server.address):
                x.numpy()


def test_a_stopping_server_ends_the_context(start_server):
    server = start_server("--grace", "1")
    x = remgpu.connect(server.url).context().zeros(1)
    server.process.terminate()
    with raises(errors.ContextLostError, "SHUTTING_DOWN"):
        eventually(x.item)


def test_a_restart_loses_the_context_but_not_the_client(start_server):
    server = start_server()
    client = remgpu.connect(server.url)
    x = client.context().zeros(1)
    server.kill()
    server.start()
    with raises(errors.ContextLostError, "SERVER_RESTARTED"):
        x.numpy()
    assert client.context().asarray([4.0]).item() == 4
