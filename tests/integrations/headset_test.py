"""`stipple view --xr` in Monado's simulated headset. .ci/platform/headset runs these."""

import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
import sid


def wait_until(is_done, program):
    deadline = time.monotonic() + 60
    while not is_done():
        assert program.poll() is None and time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def home():
    # The path of a socket must be short.
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture
def monado(home):
    settings = {
        "SIMULATED_ENABLE": "1",
        "SIMULATED_LEFT": "wmr",
        "SIMULATED_RIGHT": "wmr",
        "XRT_NO_STDIN": "1",
    }
    with open(home / "monado.log", "w") as log:
        service = subprocess.Popen(
            sid.command("monado-service"),
            env=sid.environment(home, XRT_COMPOSITOR_FORCE_XCB="1", **settings),
            stdout=log,
            stderr=log,
        )
    wait_until((home / "monado_comp_ipc").exists, service)
    yield service
    service.kill()
    service.wait()


class Wearer:
    def __init__(self, home, name, *arguments):
        self.log = home / f"{name}.log"
        with open(self.log, "w") as log:
            self.program = subprocess.Popen(
                sid.command(sid.STIPPLE, "view", "--xr", "--debug", "profile", *arguments),
                env=sid.environment(home, **sid.VALIDATED),
                stdout=log,
                stderr=log,
            )

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.program.kill()
        self.program.wait()
        print(
            *(line for line in self.log.read_text().splitlines() if not re.match("\t|LOG|budget=", line)),
            sep="\n",
        )

    def wait_for_frames(self, times=3):
        word = "budget="
        before = self.log.read_text().count(word)
        wait_until(lambda: self.log.read_text().count(word) >= before + times, self.program)

    def end(self):
        self.program.send_signal(signal.SIGINT)
        assert self.program.wait(120) == 0
        assert not any(word in self.log.read_text() for word in sid.COMPLAINTS)


def test_both_eyes_match_render_after_the_focus_has_gone_and_come_back(home, monado):
    flags = "--quality", "full", "--background", "0.1,0.2,0.3"
    with Wearer(home, "first", sid.PLAYBOT, *flags, "--xr-picture", home / "eyes.png") as wearer:
        wearer.wait_for_frames()
        # A second program is given the focus, and gives it back when it ends.
        with Wearer(home, "second", sid.PLAYBOT, "--size", "64x64") as other:
            wait_until(lambda: "Put the headset on" in other.log.read_text(), other.program)
            subprocess.run(sid.command("monado-ctl", "-p", "2"), env=sid.environment(home), check=True)
            other.wait_for_frames()
            wait_until(lambda: "something else" in wearer.log.read_text(), wearer.program)
            other.end()
        wearer.wait_for_frames()
        assert len(np.unique(sid.screenshot("headset-runtime.png").reshape(-1, 3), axis=0)) > 5000
        wearer.end()
        assert wearer.log.read_text().count("The scene has the headset") == 2

    shutil.copy(home / "eyes.png", sid.PICTURES / "headset-eyes.png")
    sid.stipple(
        "render",
        sid.PLAYBOT,
        *flags,
        "--cameras",
        home / "eyes.cameras.json",
        "--sort",
        "distance",
        "--out",
        home / "%d.png",
    )
    eyes = np.split(sid.pixels(home / "eyes.png"), 2, axis=1)
    for index, eye in enumerate(eyes):
        score = sid.decibels(eye, sid.pixels(home / f"{index}.png"))
        print(f"eye {index} is within {score:.1f} dB")
        assert score > 40
    assert sid.decibels(*eyes) < 30


def test_a_slow_gpu_gets_a_smaller_budget(home, monado):
    sid.stipple("convert", *[sid.PLAYBOT] * 8, home / "dense.stipple")
    with Wearer(home, "slow", home / "dense.stipple", "--size", "640x720") as wearer:
        wearer.wait_for_frames(15)
        wearer.end()
        budgets = [int(found) for found in re.findall(r"budget=(\d+)", wearer.log.read_text())]
    assert max(budgets) > 50_000 and budgets[-1] == 50_000


def test_a_runtime_that_stops_is_an_error_and_no_crash(home, monado):
    with Wearer(home, "left", sid.PLAYBOT, "--size", "64x64") as wearer:
        wearer.wait_for_frames()
        monado.kill()
        assert wearer.program.wait(120) == 1
        assert re.search("^stipple: .*runtime", wearer.log.read_text(), re.MULTILINE)


def test_a_runtime_that_is_not_running_is_named(home):
    with Wearer(home, "alone", sid.PLAYBOT) as wearer:
        assert wearer.program.wait(120) == 1
        assert "no OpenXR runtime" in wearer.log.read_text()
