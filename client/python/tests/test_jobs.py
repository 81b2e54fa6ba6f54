from dataclasses import astuple

import numpy as np
import pytest

import remgpu
from remgpu import blas, errors
from support import DEVICE, raises
from support.jobs import doubling
from support.operands import assert_close, random_array


def test_a_job_is_recorded_like_live_work_and_found_by_another_client(client, server):
    host = random_array(0, (300, 700), "float64")
    job = client.new_job(DEVICE, name="products")
    a = job.asarray(host)
    a[0, :2] = [5, 6]
    job.output("a", a)
    job.output("gram", a[:4] @ a[:4].T)
    job.output("column", a[::-1, 1])
    job.output("flat", a.reshape(-1))
    job.output("norm", blas.nrm2(a[1], out=job.zeros(())))
    job.output("empty", job.asarray(np.zeros((0, 2), "int8")))
    expected = host.copy()
    expected[0, :2], host[:] = [5, 6], 0

    found = remgpu.connect(server.url).job(job.submit().id).wait()
    assert repr(found) == f"<remgpu.Job {found.id} 'products': succeeded>"
    assert found.outputs == ["a", "gram", "column", "flat", "norm", "empty"]
    assert np.array_equal(found.output("a"), expected)
    assert np.array_equal(found.output("column"), expected[::-1, 1])
    assert np.array_equal(found.output("flat"), expected.reshape(-1))
    assert_close(found.output("gram"), expected[:4] @ expected[:4].T, float)
    assert_close(found.output("norm"), [np.linalg.norm(expected[1])], float)
    assert found.output("empty").shape == (0, 2)
    assert found.id in [each.id for each in client.jobs("succeeded")]
    found.delete()
    with raises(errors.NotFoundError, "UNKNOWN_JOB"):
        client.job(found.id)


def test_a_job_has_graphs_and_labels(client):
    job = client.new_job(DEVICE, labels={"project": "halving"})
    x = job.asarray([3.0, 4.0])
    factor, norm = job.zeros(2)
    with job.record(parameters=[factor], watch=norm) as graph:
        x[:] = blas.scal(factor, x.copy())
        blas.nrm2(x, out=norm)
    graph.run(100, at_most=1, parameters=[0.5])
    graph.run(2, parameters=[4])
    job.output("x", x)
    job_id = job.submit().wait().id

    (listed,) = (each for each in client.jobs() if each.id == job_id)
    assert listed.labels == {"project": "halving"}
    assert list(map(astuple, listed.reports())) == [(3, 0.625, "converged"), (2, 10, "limit")]
    assert listed.output("x").tolist() == [6, 8]


def test_a_failed_job_raises_its_cause(client):
    job = client.new_job(DEVICE)
    x = job.zeros(3)
    blas.axpy(x[1:], x[:-1])
    with raises(errors.UnsupportedError, "UNSUPPORTED", "out="):
        blas.nrm2(x)
    submitted = job.submit()
    with raises(errors.JobFailedError, "OVERLAP"):
        submitted.wait()
    assert submitted.state == "failed"
    with raises(errors.JobFailedError, "OVERLAP"):
        submitted.output("x")
    with raises(errors.NotFoundError, "UNKNOWN_NAME", "no output 'absent'"):
        doubling(client, [1]).submit().output("absent")


def test_an_idempotency_key_gives_the_first_job(client):
    first, again = (doubling(client, [1], idempotency_key="once").submit() for _ in range(2))
    assert first.id == again.id
    with raises(errors.InvalidArgumentError, "IDEMPOTENCY_CONFLICT"):
        doubling(client, [2], idempotency_key="once").submit()


def test_waiting_cancelling_and_a_restart(start_server):
    server = start_server("--host-memory", "64MiB")
    client = remgpu.connect(server.url)
    with client.context(reserve=48 << 20) as hog:
        kept, unwanted = (doubling(client, [4], reserve=48 << 20).submit() for _ in range(2))
        with pytest.raises(TimeoutError, match=r"queued.* has not ended"):
            kept.wait(timeout=0.05)
        unwanted.cancel()
        with raises(errors.JobFailedError, "JOB_CANCELLED"):
            unwanted.wait()
        assert [job.state for job in client.jobs()] == ["cancelled", "queued"]
        server.kill()
        hog.close()
    server.start()
    assert kept.output("doubled").tolist() == [8]


def test_a_fetch_survives_a_dropped_connection(proxy):
    host = np.arange(1 << 19)
    job = doubling(remgpu.connect(proxy.url), host).submit().wait()
    cuts = proxy.after(3 << 20, proxy.cut, upwards=False)
    assert np.array_equal(job.output("doubled"), 2 * host)
    assert cuts


def scaling(client, rates, **options):
    draft = client.new_job(DEVICE, **options)
    x = draft.asarray([1.0, 2.0])
    blas.scal(draft.parameter("rate", rates, "float64"), x)
    draft.output("x", x)
    return draft


def test_a_sweep_feeds_the_jobs_that_wait_for_it(client):
    sweep = scaling(client, [0.5, 1, 3], max_run_time=60).submit_sweep()
    total = client.new_job(DEVICE)
    stacked = total.output_of(sweep, "x")
    assert stacked.shape == (3, 2)
    total.output("sum", blas.asum(stacked.reshape(-1), out=total.zeros(())))
    summed = total.submit()
    copy = client.new_job(DEVICE)
    copy.after(sweep, may_fail=True)
    copy.output("sum", copy.output_of(summed, "sum"))
    assert copy.submit().output("sum") == [13.5]

    assert np.array_equal(client.sweep(sweep.id).output("x"), [[0.5, 1], [1, 2], [3, 6]])
    last = sweep.jobs()[-1]
    assert (last.sweep, last.parameters, last.preemptions) == (sweep.id, {"rate": 3}, 0)
    assert last.progress[0] == last.progress[1] > 0
    assert last.log() == ""
    assert any(share.used_fraction > 0 for share in client.fair_shares())
    assert sweep.delete() == 3
    with raises(errors.NotFoundError, "UNKNOWN_JOB"):
        sweep.wait()


def test_jobs_are_picked_by_label_name_and_state(client):
    with client.context(DEVICE) as gpu:
        gpu.publish(gpu.asarray([3.0, 4.0]), "job-weights")
    draft = client.new_job(DEVICE, name="norm", labels={"run": "picked"})
    draft.output("norm", blas.nrm2(draft.attach("job-weights", 2), out=draft.zeros(())))
    job = draft.submit()
    assert client.select_jobs(labels={"run": "picked"}).output("norm").tolist() == [[5]]
    found = client.jobs(["succeeded", "failed"], name="norm", labels={"run": "picked"})
    assert [each.id for each in found] == [job.id]
    assert client.jobs("queued", labels={"run": "picked"}) == []
    assert client.select_jobs(name="norm").cancel() == 0
    with raises(errors.InvalidArgumentError, "MISSING_FIELD"):
        client.select_jobs().cancel()


def test_a_mistake_in_a_sweep_is_refused(client):
    for mistake in [
        lambda: scaling(client, [1]).submit(),
        lambda: client.new_job(DEVICE).submit_sweep(),
        lambda: scaling(client, []).submit_sweep(),
        lambda: scaling(client, [[1, 2]]),
        lambda: scaling(client, ["1"]),
        lambda: scaling(client, [2**53 + 1]),
        lambda: client.new_job(DEVICE).after(client.select_jobs(name="any")),
    ]:
        with raises(errors.InvalidArgumentError, "INVALID_VALUE"):
            mistake()
