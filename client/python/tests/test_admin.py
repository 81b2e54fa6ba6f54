import time

import pytest

import remgpu
from remgpu import errors
from support import eventually, raises
from support.server import command_line


@pytest.fixture
def server(start_server, tmp_path):
    boss, team = (command_line("token", "--out", tmp_path / name) for name in ["boss", "team"])
    config = f"""
        tenants.boss = {{ tokens = ["{boss}"], admin = true }}
        tenants.team.tokens = ["{team}"]
        tenants.team.weight = 3
        tenants.team.quota.contexts = 2
    """
    return start_server(config=config)


@pytest.fixture
def boss(server, tmp_path):
    return remgpu.connect(server.url, token_file=tmp_path / "boss")


@pytest.fixture
def team(server, tmp_path):
    return remgpu.connect(server.url, token_file=tmp_path / "team")


def test_an_admin_sees_and_ends_another_tenants_context(boss, team):
    x = team.context(labels={"project": "cats"}).zeros(1024)
    x.numpy()
    assert [tenant.name for tenant in team.tenants()] == ["team"]
    tenants = {tenant.name: tenant for tenant in boss.tenants()}
    assert (tenants["boss"].admin, tenants["team"].weight) == (True, 3)
    assert tenants["team"].quotas["contexts"] == remgpu.Quota(limit=2, used=1)
    (listed,) = boss.contexts()
    assert (listed.tenant, listed.labels, listed.job) == ("team", {"project": "cats"}, None)
    assert listed.device_bytes >= 8192
    boss.end_context(listed.number)
    with raises(errors.ContextLostError, "CONTEXT_ENDED"):
        x.numpy()


def test_only_an_admin_drains_a_device(boss, team):
    with raises(errors.AccessError, "PERMISSION_DENIED"):
        team.drain_device(0)
    x = team.context().zeros(1)
    assert boss.drain_device(0) == 1
    with raises(errors.UnavailableError, "DEVICE_DRAINING"):
        team.context()
    assert x.item() == 0
    boss.drain_device(0, end_contexts=True)
    with pytest.raises(errors.ContextLostError):
        x.item()
    boss.undrain_device(0)
    assert team.context().zeros(1).item() == 0


def test_a_context_goes_on_when_its_token_file_is_replaced(server, boss, team, tmp_path):
    old_token = (tmp_path / "team").read_text()
    x = team.context().asarray([5.0])
    digest = command_line("token", "--out", tmp_path / "new")
    (tmp_path / "new").replace(tmp_path / "team")
    config = server.home / "remgpu.toml"
    kept = config.read_text().partition("tenants.team")[0]
    config.write_text(f'{kept}tenants.team.tokens = ["{digest}"]')
    boss.reload_config()
    with raises(errors.AccessError, "UNAUTHENTICATED"):
        remgpu.connect(server.url, token=old_token)
    assert (x.item(), len(team.contexts())) == (5, 1)


def test_a_reload_returns_its_warnings(server, boss):
    config = server.home / "remgpu.toml"
    config.write_text(f"{config.read_text()}\ntenants.team.devices = ['cuda:7']")
    assert any("cuda:7" in warning for warning in boss.reload_config())


def test_in_a_pool_the_calls_are_made_on_each_node(start_server):
    pool = remgpu.connect(f"{start_server().url},{start_server().url}")
    with raises(ValueError, "INVALID_VALUE", "is a pool"):
        pool.contexts()
    with pool.context():
        assert sorted(len(node.contexts()) for node in pool.nodes()) == [0, 1]


def test_a_context_learns_when_a_stopping_server_will_end_it(start_server):
    server = start_server("--grace", "600")
    with remgpu.connect(server.url).context() as gpu:
        x = gpu.asarray([5.0])
        assert (x.item(), gpu.draining_deadline) == (5, None)
        server.process.terminate()
        eventually(lambda: gpu.draining_deadline)
        assert 300 < gpu.draining_deadline - time.monotonic() <= 600
        assert x.item() == 5


def test_a_suspended_tenant_is_told_why_and_the_audit_log_says_who_did_it(boss, team):
    x = team.context().asarray([1.0, 2.0])
    assert list(x.numpy()) == [1, 2]
    with raises(errors.AccessError, "PERMISSION_DENIED"):
        team.suspend_tenant("boss")
    assert boss.suspend_tenant("team", reason="a runaway loop") == 1
    with raises(errors.AccessError, "TENANT_SUSPENDED", "a runaway loop"):
        team.context()
    (own,) = team.tenants()
    assert own.suspension_reason == "a runaway loop"
    assert [(way.person, way.expires) for way in own.credentials] == [(None, None)]
    assert (boss.resume_tenant("team"), boss.resume_tenant("team")) == (True, False)
    with team.context() as gpu:
        assert (gpu.info().tenant, gpu.info().parked_bytes) == ("team", 0)

    done, tried = boss.audit_log(action="tenant.suspend")
    assert (done.tenant, done.target, done.failure) == ("boss", "tenant team, a runaway loop", None)
    assert team.audit_log() == [tried]
    assert boss.audit_log(since=done.time, action="tenant.suspend") == [done]
    (used,) = team.usage()
    assert (used.uploaded_bytes, used.downloaded_bytes) == (16, 16)


def test_a_drain_reaches_the_live_nodes_of_a_pool_and_fails_for_a_dead_one(start_server):
    live, dead = start_server(), start_server()
    pool = remgpu.connect(f"{dead.url},{live.url}")
    dead.kill()
    with pytest.raises(errors.UnreachableError):
        pool.drain_device(0, persist=True)
    with raises(errors.UnavailableError, "DEVICE_DRAINING"):
        remgpu.connect(live.url).context()
