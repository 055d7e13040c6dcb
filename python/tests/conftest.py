import logging
import os
import re

import pytest
from distributed import Client, Nanny, Scheduler, SpecCluster
from support import VALIDATION_MESSAGE, FileServer

# Set before any device opens, and inherited by workers and scripts. The layer prints to standard output.
os.environ["VK_INSTANCE_LAYERS"] = "VK_LAYER_KHRONOS_validation"
os.environ["VK_LAYER_SETTINGS_PATH"] = os.path.dirname(__file__)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.passed and re.search(VALIDATION_MESSAGE, report.capstdout):
        report.outcome = "failed"
        report.longrepr = report.capstdout


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server(tmp_path):
    with FileServer(tmp_path) as running:
        yield running


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    # Not a LocalCluster: without a dashboard, its workers still serve their health on every interface.
    loopback = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    worker = {**loopback, "nthreads": 1, "local_directory": str(tmp_path_factory.mktemp("cluster"))}
    cluster = SpecCluster(
        scheduler={"cls": Scheduler, "options": {**loopback, "port": 0}},
        workers={name: {"cls": Nanny, "options": worker} for name in ("first", "second")},
        silence_logs=logging.ERROR,
    )
    with cluster, Client(cluster) as connected:
        connected.wait_for_workers(2)
        yield connected
