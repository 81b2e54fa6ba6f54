"""Today's command takes every flag, configuration key and environment variable of a release."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from queue import Queue

import grpc
import pytest
import tomllib

TODAY = os.environ["REMGPU_TEST_BINARY"]
RELEASED = os.environ["REMGPU_TEST_RELEASED_BINARY"]
SOURCES = Path(os.environ["REMGPU_TEST_RELEASED_SOURCES"])
# --help does not show these.
ALIASES = {
    alias
    for file in SOURCES.glob("cli/**/*.rs")
    for alias in re.findall(r'alias = "([^"]+)"', file.read_text())
}


def environment(**variables):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("REMGPU_", "OTEL_"))}
    return inherited | {name: str(value) for name, value in variables.items()}


def run(*line, **variables):
    env = environment(**variables)
    return subprocess.run(line, env=env, capture_output=True, text=True, check=False)


def output(*line, **variables):
    done = run(*line, **variables)
    assert done.returncode == 0, done.stderr
    return done.stdout


def commands(path=()):
    """The release's commands and subcommands, each as its words."""
    yield path
    listing = re.search(r"^Commands:\n((?:  .*\n)+)", output(RELEASED, *path, "-h"), re.MULTILINE)
    for name in re.findall(r"^  (\S+)", listing[1] if listing else "", re.MULTILINE):
        if name != "help":
            yield from commands((*path, name))


def arguments(binary, command):
    """Each flag, and each positional argument by its place, with its form and its description."""
    entry = r"^ {2,6}(-\w, )?(--?[\w-]+|[<\[]\w+[>\]](?:\.\.\.)?)( <\S+>)?(.*(?:\n {8,}.*)*)"
    found = {}
    place = 0
    for short, name, value, description in re.findall(
        entry, output(binary, *command, "-h"), re.MULTILINE
    ):
        if name.startswith("-"):
            for flag in filter(None, [short[:2], name]):
                found[flag] = ("takes a value" if value else "is a switch", description)
        else:
            found[place] = (re.sub(r"\w+", "", name), description)
            place += 1
    return found


def required(binary, command):
    usage = re.search(r"^Usage: .*", output(binary, *command, "-h"), re.MULTILINE)[0]
    return re.findall(r"--[\w-]+|<", re.sub(r"\[.*?\]", "", usage))


@pytest.mark.parametrize("command", list(commands()), ids=" ".join)
def test_a_command_keeps_its_arguments(command):
    released = arguments(RELEASED, command)
    today = arguments(TODAY, command)
    assert "--help" in released
    assert len(required(TODAY, command)) <= len(required(RELEASED, command))
    for name, (form, description) in released.items():
        assert name in today
        todays_form, todays_description = today[name]
        # A required argument may become optional.
        assert todays_form in (form, form.replace("<>", "[]")), name
        # A default of several words is prose, which may change.
        for note in re.findall(r"\[env: \w+|\[default: \S+\]", description):
            assert note in todays_description, name

        choices = re.search(r"\[possible values: (.*?)\]", description)
        for value in [*choices[1].split(", "), *ALIASES] if choices else []:
            line = [*command, *([name] if isinstance(name, str) else []), value, "--help"]
            if run(RELEASED, *line).returncode == 0:
                output(TODAY, *line)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A folder with the files that the example configuration names. One certificate is them all."""
    monkeypatch.chdir(tmp_path)
    Path("openssl.cnf").write_text("[req]\ndistinguished_name = names\n[names]\n")
    line = "openssl req -config openssl.cnf -x509 -newkey rsa:2048 -nodes -subj /CN=team"
    line += " -addext subjectAltName=IP:127.0.0.1 -keyout server.key -out server.pem"
    output(*line.split())
    Path("clients-ca.pem").write_text(Path("server.pem").read_text())
    return tmp_path


def example_with_every_key():
    lines = (SOURCES / "server/src/config/example.toml").read_text().splitlines()
    return "\n".join(re.sub(r"^# (\w+ = |\[[\w.]+\]$)", r"\1", line) for line in lines)


def as_variables(table, prefix="REMGPU"):
    for key, value in table.items():
        name = f"{prefix}__{key.upper()}"
        if isinstance(value, dict):
            yield from as_variables(value, name)
        else:
            yield name, json.dumps(value)


def test_every_configuration_key_is_taken_from_a_file_and_from_a_variable(home):
    Path("all.toml").write_text(example_with_every_key())
    output(TODAY, "config", "check", "all.toml")

    variables = dict(as_variables(tomllib.loads(example_with_every_key())))
    assert {"REMGPU__LISTEN", "REMGPU__TLS__KEY"} < variables.keys()
    Path("empty.toml").touch()
    assert "research" in output(TODAY, "config", "check", "empty.toml", **variables)
    # A variable that was ignored would not be refused.
    for name in variables:
        refusal = run(TODAY, "config", "check", "all.toml", **{name: "[[1]]"})
        assert refusal.returncode != 0, name
        assert name in refusal.stderr


@contextmanager
def serving(*flags, **variables):
    line = [TODAY, "serve", "--listen", "127.0.0.1:0", "--devices", "cpu", "--warm-workers", "0"]
    env = environment(XDG_STATE_HOME=Path.cwd(), **variables)
    with subprocess.Popen([*line, *flags], env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def test_variables_give_the_configuration_the_state_the_server_and_the_credentials(home):
    token_hash = output(TODAY, "token", "--out", "token").strip()
    Path("remgpu.toml").write_text(
        f"tenants.team = {{ tokens = ['{token_hash}'], certificates = ['team'] }}\n"
        "tls = { certificate = 'server.pem', key = 'server.key', client_ca = 'clients-ca.pem' }\n"
    )
    with serving(REMGPU_CONFIG="remgpu.toml") as address:
        server = {"REMGPU_SERVER": f"https://{address}", "REMGPU_CA_FILE": "server.pem"}
        assert "UNAUTHENTICATED" in run(TODAY, "devices", **server).stderr
        for credentials in [
            {"REMGPU_TOKEN": Path("token").read_text()},
            {"REMGPU_TOKEN_FILE": "token"},
            {"REMGPU_CERT_FILE": "server.pem", "REMGPU_KEY_FILE": "server.key"},
        ]:
            assert "cpu" in output(TODAY, "devices", **server, **credentials)
    assert list(home.glob("remgpu/**/*.sqlite"))


def test_opentelemetrys_variables_reach_the_collector(home):
    exports = Queue()

    def export(request, call):
        exports.put((dict(call.invocation_metadata()), request))
        return b""

    service = "opentelemetry.proto.collector.trace.v1.TraceService"
    methods = {"Export": grpc.unary_unary_rpc_method_handler(export)}
    handler = grpc.method_handlers_generic_handler(service, methods)
    collector = grpc.server(ThreadPoolExecutor(1), [handler])
    port = collector.add_insecure_port("127.0.0.1:0")
    collector.start()
    variables = {
        "OTEL_SERVICE_NAME": "a-service",
        "OTEL_RESOURCE_ATTRIBUTES": "rack=a-rack",
        "OTEL_EXPORTER_OTLP_HEADERS": "x-key=a-key",
        "OTEL_TRACES_SAMPLER": "always_on",
    }
    with serving("--otlp-endpoint", f"http://127.0.0.1:{port}", **variables) as address:
        # The default sampler would follow this parent, which is not sampled.
        output(TODAY, "devices", "--server", address, TRACEPARENT=f"00-{'ab' * 16}-{'cd' * 8}-00")
        headers, request = exports.get(timeout=90)
    collector.stop(None)
    assert headers["x-key"] == "a-key"
    for part in [b"a-service", b"a-rack", b"\xab" * 16]:
        assert part in request
