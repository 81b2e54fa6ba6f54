import socket
from contextlib import ExitStack, closing, suppress
from datetime import datetime, timedelta

import pytest

import remgpu
from remgpu import errors
from remgpu.v1.device_pb2 import Device
from support import eventually, raises
from support.fake_node import FakeNode
from support.jobs import doubling
from support.proxy import Proxy


@pytest.fixture
def small(start_server):
    return start_server("--host-memory", "64MiB")


@pytest.fixture
def large(start_server):
    return start_server("--host-memory", "256MiB")


@pytest.fixture
def pool(small, large):
    return remgpu.connect(f"{small.url}, {large.url}")


def node(name, backend, kind, available, queued_jobs=0, draining=False):
    device = Device(
        name=name,
        backend=f"BACKEND_{backend}",
        type=f"DEVICE_TYPE_{kind}",
        available_memory_bytes=available,
        draining=draining,
    )
    return device, queued_jobs


def ranked(nodes, is_for_job=False, backend=None):
    """The order in which the client turns to nodes that all refuse."""
    asked = []
    with ExitStack() as stack:
        fakes = [stack.enter_context(closing(FakeNode(*each, asked))) for each in nodes]
        pool = remgpu.connect(",".join(fake.url for fake in fakes))
        with suppress(errors.UnsupportedError):
            doubling(pool, [1]).submit() if is_for_job else pool.context(backend)
    return asked


def test_devices_are_ranked_and_ties_are_random():
    cpus = [node("pocl", "OPENCL", "CPU", 9), node("cpu", "CPU", "CPU", 8)]
    drained = node("drained", "CUDA", "GPU", 3, draining=True)
    gpus = [
        node("opencl", "OPENCL", "GPU", 7),
        node("full", "CUDA", "GPU", 1),
        node("busy", "CUDA", "GPU", 2, queued_jobs=1),
        drained,
    ]
    assert ranked(cpus) == ["cpu", "pocl"]
    assert ranked(cpus + gpus) == ["busy", "full", "opencl"]
    assert ranked(cpus + gpus, is_for_job=True) == ["full", "busy", "opencl"]
    assert ranked(cpus + gpus, backend="cpu") == ["cpu"]
    with raises(errors.UnavailableError, "DEVICE_DRAINING"):
        ranked([*cpus, drained])
    twins = [node(name, "CUDA", "GPU", 1) for name in "ab"]
    assert {ranked(twins)[0] for _ in range(64)} == {"a", "b"}


def test_a_context_goes_to_the_node_with_most_room_that_takes_work(pool, small, large):
    assert pool.context().device.node == large.url
    assert pool.context(pool.devices()[0]).device.node == small.url
    large.run("admin", "drain", "0")
    assert [device.draining for device in pool.devices()] == [False, True]
    assert pool.context().device.node == small.url
    small.run("admin", "drain", "0")
    with raises(errors.UnavailableError, "DEVICE_DRAINING"):
        pool.context()


def test_a_refusal_moves_on_to_the_next_node(start_server, small):
    unwilling = start_server("--host-memory", "256MiB", "--max-workers", "0")
    pool = remgpu.connect(f"{unwilling.url},{small.url}")
    assert pool.context().device.node == unwilling.url
    with pool.context(isolated=True) as gpu:
        assert (gpu.device.node, gpu.asarray([3.0]).item()) == (small.url, 3)


def test_dead_and_silent_nodes_are_passed_over(small, dead_url):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        pool = remgpu.connect(f"{dead_url},127.0.0.1:{silent.getsockname()[1]},{small.url}")
    assert pool.context().device.node == small.url
    with pytest.warns(UserWarning, match=f"leaving out a node: cannot reach {dead_url}"):
        assert len(pool.devices()) == 1
    with pytest.raises(errors.UnreachableError, match=f"one does not: cannot reach {dead_url}"):
        pool.job("0123456789abcdef")
    with pytest.raises(errors.UnreachableError, match=dead_url):
        pool.usage()


@pytest.mark.filterwarnings("error")
def test_a_new_keyed_job_may_be_a_duplicate_while_a_node_is_away(small, dead_url):
    pool = remgpu.connect(f"{dead_url},{small.url}")
    with pytest.warns(UserWarning, match=f"duplicate.*cannot reach {dead_url}"):
        first = doubling(pool, [1], idempotency_key="key").submit()
    assert doubling(pool, [1], idempotency_key="key").submit().id == first.id
    assert doubling(pool, [1]).submit().output("doubled").item() == 2


def test_an_address_of_the_other_family_is_no_absent_node(small, hosts):
    with socket.socket() as dead:
        dead.bind(("127.0.0.2", small.port))
        hosts["pool.test"] = ["::ffff:127.0.0.2", "127.0.0.1"]
        pool = remgpu.connect(f"pool.test:{small.port}")
        assert pool.usage() == []
        hosts["pool.test"].append("127.0.0.2")
        with pytest.raises(errors.UnreachableError, match=r"at 127\.0\.0\.2"):
            pool.usage()


def test_a_job_moves_on_after_a_refusal_but_not_after_a_broken_connection(small, large):
    with closing(Proxy(large.port)) as proxy:
        pool = remgpu.connect(f"{proxy.url},{small.url}")
        proxy.after(100_000, proxy.cut)
        with pytest.raises(errors.UnreachableError, match=proxy.url):
            doubling(pool, range(100_000)).submit()
        assert pool.jobs() == []
        with pool.context(reserve=224 << 20):
            # The small node now has more room, but could never hold this.
            job = doubling(pool, [1], reserve=100 << 20).submit()
        assert remgpu.connect(large.url).job(job.id).output("doubled").item() == 2


def test_a_name_stands_for_all_its_addresses_and_a_context_keeps_to_one(start_server, small, hosts):
    start_server("--host-memory", "256MiB", listen=f"127.0.0.2:{small.port}")
    hosts.update({"pool.test": ["127.0.0.1"], "alias.test": ["127.0.0.1"]})
    pool = remgpu.connect(f"pool.test:{small.port},alias.test:{small.port}")
    assert len(pool.devices()) == 1
    hosts["pool.test"].append("127.0.0.2")
    assert len(pool.devices()) == 2
    with pool.context() as gpu:
        assert gpu.device.node.endswith("at 127.0.0.2")
        hosts["pool.test"].pop()
        assert len(pool.devices()) == 1
        assert not gpu.zeros(1 << 18).numpy().any()


def test_jobs_are_found_on_any_node_and_keys_lead_back_to_theirs(pool, small, large):
    first = doubling(remgpu.connect(small.url), [1], idempotency_key="first").submit()
    second = doubling(pool, [2]).submit()
    assert [job.id for job in remgpu.connect(large.url).jobs()] == [second.id]
    assert doubling(pool, [1], idempotency_key="first").submit().id == first.id
    assert [job.id for job in pool.jobs()] == [second.id, first.id]
    assert [pool.job(job.id).output("doubled").item() for job in (first, second)] == [2, 4]


def test_usage_adds_up_the_nodes(pool, small, large):
    nodes = [remgpu.connect(server.url) for server in (small, large)]
    for node in nodes:
        doubling(node, range(10_000), labels={"project": "cats"}).submit().wait()
    eventually(lambda: all(node.usage() for node in nodes))
    (total,) = pool.usage(by=["project"], since=datetime.now() - timedelta(days=1))
    assert (total.tenant, total.labels) == ("anonymous", {"project": "cats"})
    parts = [node.usage()[0].device_seconds for node in nodes]
    assert min(parts) > 0
    assert total.device_seconds == pytest.approx(sum(parts))
    assert pool.usage(until=datetime.now() - timedelta(days=1)) == []
