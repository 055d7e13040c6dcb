#!/usr/bin/env python3
"""Plays a cooked clip from nginx over links of several rates, and plots PSNR against the rate.

nginx's own limit is for each request, so all requests also share one relay, which keeps their sum to the
rate and adds a round trip. Needs Matplotlib for the plot.
"""

import argparse
import asyncio
import contextlib
import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

SHARES = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2)
ROUND_TRIP = 0.02
PACKET_BYTES = 16384


@contextlib.contextmanager
def nginx(program: str, root: Path, rate: float) -> Iterator[int]:
    """Serves a folder on the loopback interface, and yields the port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        temporary = " ".join(
            f"{name}_temp_path .;" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        Path(folder, "nginx.conf").write_text(
            f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {temporary} "
            f'server {{ listen 127.0.0.1:{port}; root "{root}"; limit_rate {rate:.0f}; }} }}'
        )
        with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "error.log"]) as server:
            try:
                while not Path(folder, "nginx.pid").exists() and server.poll() is None:
                    time.sleep(0.01)
                yield port
            finally:
                server.terminate()


class Link:
    def __init__(self, port: int, rate: float) -> None:
        self.port = port
        self.rate = rate
        self.free_at = 0.0

    async def carry(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter, is_reply: bool) -> None:
        with contextlib.suppress(ConnectionError), contextlib.closing(sink):
            while (data := await source.read(PACKET_BYTES)) and not sink.is_closing():
                now = time.monotonic()
                if is_reply:
                    # A sleep is too coarse for one packet, so the link may catch up on a few milliseconds.
                    self.free_at = max(self.free_at, now - 0.005) + len(data) / self.rate
                await asyncio.sleep(self.free_at - now if is_reply else ROUND_TRIP)
                sink.write(data)

    async def relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        replies, requests = await asyncio.open_connection("127.0.0.1", self.port)
        await asyncio.gather(self.carry(reader, requests, False), self.carry(replies, writer, True))


async def watch(arguments: argparse.Namespace, link: Link, command: str, seconds: float) -> dict[str, float]:
    async with await asyncio.start_server(link.relay, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/{arguments.clip.name}"
        words = (command, url, arguments.clip, arguments.cameras, str(seconds))
        tool = await asyncio.create_subprocess_exec(arguments.tool, *words, stdout=subprocess.PIPE)
        figures: dict[str, float] = json.loads((await tool.communicate())[0])
        return figures


def plot(rows: list[dict[str, float]], path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(7, 3.4))
    rates = [row["rate"] / 1e6 for row in rows]
    axes.semilogx(rates, [row["psnr"] for row in rows], marker="o", label="Median frame")
    axes.semilogx(rates, [row["worstPsnr"] for row in rows], "--", marker=".", label="Worst frame")
    axes.set_xticks(rates, [f"{rate:.1f}\n{row['share']:.3g}" for rate, row in zip(rates, rows, strict=True)])
    axes.minorticks_off()
    axes.set(xlabel="Link, in MB/s and as a share of the clip's full rate", ylabel="PSNR, up to 60 dB")
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
    figure.savefig(path, dpi=100, bbox_inches="tight")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, metavar="CLIP.stipple")
    parser.add_argument("cameras", metavar="CAMERAS.json")
    parser.add_argument("duration", type=float, help="the clip's length in seconds")
    parser.add_argument("--seconds", type=float, default=8, help="how long each link is watched")
    parser.add_argument(
        "--shares", type=float, nargs="+", default=SHARES, help="of the file's bytes a second"
    )
    parser.add_argument("--tool", default="build/bin/clip_link")
    parser.add_argument("--nginx", default="nginx")
    parser.add_argument("--plot", type=Path, metavar="PNG")
    arguments = parser.parse_args()

    rows = []
    for share in arguments.shares:
        rate = share * arguments.clip.stat().st_size / arguments.duration
        with nginx(arguments.nginx, arguments.clip.resolve().parent, rate) as port:
            row = {"share": share, "rate": round(rate)}
            row |= asyncio.run(watch(arguments, Link(port, rate), "play", arguments.seconds))
            row |= asyncio.run(watch(arguments, Link(port, rate), "seek", arguments.duration))
        print(json.dumps(row), flush=True)
        rows.append(row)
    if arguments.plot:
        plot(rows, arguments.plot)


if __name__ == "__main__":
    main()
