"""The `stipple` command that pip installs, which hands over to the program in the package."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these signals, and the program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "bin" / "stipple", ["stipple", *sys.argv[1:]])
