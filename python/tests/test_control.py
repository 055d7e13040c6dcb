"""Progress, Ctrl-C, the GIL, forks and the interpreter's exit."""

import json
import os
import signal
import threading
from pathlib import Path

import pytest
from support import contents, facing, globe, run_script

import stipple


def press_ctrl_c_during_a_request(server):
    """The thread that does it runs only if the call has released the GIL."""

    def press():
        server.wait_for_request()
        os.kill(os.getpid(), signal.SIGINT)

    # A process that a shell starts in the background ignores the signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    server.hold()
    threading.Thread(target=press).start()


@pytest.mark.parametrize(
    "call",
    [
        stipple.convert,
        stipple.cook,
        lambda source, _, progress: stipple.Scene(source, source, progress=progress),
    ],
)
def test_progress_rises_to_done_on_the_callers_thread(server, call):
    stipple.write("a.ply", globe())
    calls = []

    def progress(fraction, phase):
        calls.append((fraction, phase, threading.current_thread()))
        server.gate.set()

    server.hold()
    call(server.url("a.ply"), "a.untoldgs", progress=progress)
    fractions, phases, threads = zip(*calls, strict=True)
    assert (fractions[0], fractions[-1]) == (0, 1) and list(fractions) == sorted(fractions)
    assert phases.index("done") == len(phases) - 1
    assert set(threads) == {threading.current_thread()}


@pytest.mark.parametrize("call", [stipple.convert, stipple.cook])
def test_ctrl_c_leaves_the_old_output(server, call):
    stipple.write("a.ply", globe())
    Path("a.untoldgs").write_text("old")
    before = contents(".")
    with pytest.raises(KeyboardInterrupt):
        press_ctrl_c_during_a_request(server)
        call(server.url("a.ply"), "a.untoldgs")
    assert contents(".") == before


def test_an_exception_from_progress_cancels_the_call(server):
    server.hold()
    with pytest.raises(ZeroDivisionError):
        stipple.convert(server.url("a.ply"), "out.ply", progress=lambda fraction, phase: 1 / 0)
    assert contents(".") == {}


def write_remote_scene(server):
    stipple.write("a.ply", globe())
    entity = {"splat": server.url("a.ply"), "streaming": {"boundingBoxHalfExtent": [1, 1, 1]}}
    Path("a.scene.json").write_text(json.dumps({"entities": [entity]}))
    return "a.scene.json"


def test_a_scene_draws_on_after_ctrl_c_or_is_dropped_while_it_loads(server):
    kept, dropped = (stipple.Scene(write_remote_scene(server)) for _ in range(2))
    for scene in (kept, dropped):
        with pytest.raises(KeyboardInterrupt):
            press_ctrl_c_during_a_request(server)
            scene.render(facing())
    del scene, dropped
    server.gate.set()
    assert kept.render(facing()).drawn == 500


def test_the_interpreter_exits_cleanly_whatever_is_left_running(server):
    write_remote_scene(server)
    server.hold()
    script = f"""
        import atexit, ctypes, os, sys, threading, warnings

        @atexit.register
        def after_stipples_own_handler():
            print(len(stipple.read("a.ply")), "libVkLayer" in open("/proc/self/maps").read())

        import stipple, support

        def forever(call):
            while True:
                call()

        scene = stipple.Scene("a.scene.json")
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(scene))
        is_waiting = threading.Event()
        for call in (
            lambda: scene.render(support.facing()),
            lambda: stipple.write("b.spz", support.globe()),
            lambda: stipple.read("{server.url("a.ply")}", progress=lambda *_: is_waiting.set()),
        ):
            threading.Thread(target=forever, args=[call], daemon=True).start()
        is_waiting.wait()
    """
    # The layer is unloaded with the last device.
    assert run_script(script) == "500 False\n"


def test_a_forked_child_refuses_the_parents_scene_and_exits():
    script = """
        import os, sys, stipple, support

        stipple.write("a/lod-meta.json", support.globe())
        with stipple.Scene("a") as scene:
            if os.fork() == 0:
                try:
                    scene.render(support.facing())
                except stipple.DeviceError as error:
                    print("fork" in str(error), len(stipple.read("a")))
                sys.exit()
            print(os.wait()[1], len(scene.orbit(3)))
    """
    assert run_script(script) == "True 500\n0 3\n"
