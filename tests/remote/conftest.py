"""A real S3 server, a stand-in for one, and a real Dask cluster, all on loopback only."""

import json
import os
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from uuid import uuid4

import pytest

from arrowprof.io import s3
from tests.remote.stand_in import StandIn
from tests.support import require, tool

LOOPBACK = "127.0.0.1"
START_SECONDS = 90
KEYS = {"accessKey": "test", "secretKey": "test-secret"}


def free_ports(count):
    with ExitStack() as sockets:
        servers = [sockets.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


@contextmanager
def s3_at(port, **settings):
    """Send this process and its children there, with dummy keys and nothing else to try."""
    require(find_spec("s3fs"), "the s3 extra is not installed")
    from arrowprof.io.s3_client import Client

    settings |= {
        "AWS_ACCESS_KEY_ID": KEYS["accessKey"],
        "AWS_SECRET_ACCESS_KEY": KEYS["secretKey"],
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{port}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": LOOPBACK,
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in settings.items():
            patch.setenv(name, value)
        patch.setattr(Client, "_cache", {})  # A client keeps the endpoint that it first found.
        yield


@pytest.fixture(scope="module")
def stand_in():
    with StandIn(LOOPBACK) as server, s3_at(server.server_port, AWS_MAX_ATTEMPTS="1"):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def bucket(stand_in, monkeypatch):
    """The stand-in, empty. A request that fails is repeated once."""
    monkeypatch.setattr("arrowprof.io.s3_client.Client.retries", 2)
    monkeypatch.setattr("arrowprof.io.s3_client.Client.read_timeout", START_SECONDS)  # For stalls.
    stand_in.reset()
    return stand_in


@pytest.fixture(scope="package")
def s3_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("s3")
    identity = {
        "name": "test",
        "credentials": [KEYS],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "keys.json").write_text(json.dumps({"identities": [identity]}))
    names = [
        f"{part}.port{kind}"
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    options = ports | {
        "dir": folder,
        "ip": LOOPBACK,
        "ip.bind": LOOPBACK,
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 0,
        "s3.config": folder / "keys.json",
        "s3.port.iceberg": 0,
    }
    command = [tool("weed"), "server", "-s3"]
    command += [f"-{name}={value}" for name, value in options.items()]
    with s3_at(ports["s3.port"]), (folder / "log").open("w") as log:
        server = subprocess.Popen(command, stdout=log, stderr=log, cwd=folder)
        try:
            wait_for_first_write(server)
            yield
        finally:
            server.kill()  # It takes half a minute to heed SIGTERM.
            server.wait()


def wait_for_first_write(server):
    deadline = time.monotonic() + START_SECONDS
    while True:
        try:
            with s3.client() as client:
                client.makedirs("profiles", exist_ok=True)
                return client.pipe_file("profiles/ready", b"yes")
        except OSError:
            if server.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.5)


@pytest.fixture
def prefix(s3_server):
    return f"s3://profiles/{uuid4().hex}"


def local_cluster(**options):
    require(find_spec("distributed"), "the dask extra is not installed")
    from distributed import LocalCluster

    return LocalCluster(
        threads_per_worker=1,
        host=LOOPBACK,
        protocol="tcp",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": f"{LOOPBACK}:0"},
        **options,
    )


@pytest.fixture(scope="package")
def cluster(s3_server):
    """Started after the server, so that its workers inherit the credentials."""
    with local_cluster(n_workers=2) as cluster:
        yield cluster
