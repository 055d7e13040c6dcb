"""The program for Windows as its users meet it. .ci/platform/windows runs these."""

import hashlib
import os
import pty
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

if "STIPPLE_EXE" not in os.environ:
    pytest.skip("needs the program for Windows, and Wine", allow_module_level=True)

ROOT = Path(__file__).parents[2]
LINUX, EXE, SCENE = (
    Path(os.environ[name]).absolute() for name in ("STIPPLE", "STIPPLE_EXE", "STIPPLE_SCENE")
)
DEVICES = Path(os.environ["WINEPREFIX"], "dosdevices")


def windows(*arguments, **options):
    return subprocess.run(["wine", EXE, *arguments], capture_output=True, text=True, timeout=300, **options)


def succeed(*arguments, **options):
    result = windows(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def linux(*arguments):
    subprocess.run([LINUX, "-q", *arguments], check=True)


def on_z(path):
    return "Z:" + str(path).replace("/", "\\")


def checksums(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


@pytest.mark.parametrize(
    "name",
    [
        "a.stipple",
        "a.untoldgs",
        "a.sog",
        "a/lod-meta.json",
        "a.spz",
        "a.ply",
        "a.compressed.ply",
        "a.splat",
        "a.glb",
    ],
)
def test_a_cook_gives_the_bytes_that_it_gives_on_linux(tmp_path, name):
    linux("convert", SCENE, tmp_path / "linux" / name)
    # The second replaces the first, and must leave nothing of it.
    for _ in range(2):
        succeed("convert", on_z(SCENE), on_z(tmp_path / "windows" / name))
    assert checksums(tmp_path / "windows") == checksums(tmp_path / "linux") != {}


@pytest.fixture
def nginx(tmp_path):
    """Serves a cooked scene, and yields its ports for HTTP and HTTPS."""
    linux("convert", SCENE, tmp_path / "site/a.stipple")
    subprocess.run(
        "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost -keyout key.pem"
        " -out certificate.pem -addext subjectAltName=DNS:localhost".split(),
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    with socket.create_server(("127.0.0.1", 0)) as plain, socket.create_server(("127.0.0.1", 0)) as secure:
        ports = plain.getsockname()[1], secure.getsockname()[1]
    temporary = " ".join(
        f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            access_log access.log; {temporary}
            server {{
                listen 127.0.0.1:{ports[0]}; listen 127.0.0.1:{ports[1]} ssl; root site;
                ssl_certificate certificate.pem; ssl_certificate_key key.pem;
            }}
        }}""")
    server = subprocess.Popen(
        [ROOT / "build/nginx/usr/sbin/nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "error.log"]
    )
    while not (tmp_path / "nginx.pid").exists():
        assert server.poll() is None
        time.sleep(0.01)
    yield ports
    server.kill()
    server.wait()


def environment_without(*names):
    kept = {name: value for name, value in os.environ.items() if name not in names}
    return kept | {"no_proxy": "127.0.0.1,localhost"}


def test_a_scene_streams_from_nginx_by_ranges(tmp_path, nginx):
    for source, picture in (
        (f"http://127.0.0.1:{nginx[0]}/a.stipple", "streamed.png"),
        ("site\\a.stipple", "local.png"),
    ):
        succeed(
            "render", source, "--size", "320x180", "--out", picture, cwd=tmp_path, env=environment_without()
        )
    assert (tmp_path / "streamed.png").read_bytes() == (tmp_path / "local.png").read_bytes()
    assert (tmp_path / "access.log").read_text().count('" 206 ') > 1


def test_https_trusts_the_authorities_that_it_is_given_and_no_others(tmp_path, nginx):
    # Without a file Windows itself judges the certificate, which Wine does not: it takes any.
    url = f"https://localhost:{nginx[1]}/a.stipple"
    environment = environment_without("CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR")
    others = on_z("/etc/ssl/certs/ca-certificates.crt")
    refusal = windows("info", url, "--retry-for", "0", "--ca-file", others, env=environment)
    assert refusal.returncode == 1 and "certificate" in refusal.stderr.lower(), refusal.stderr
    assert "splats" in succeed("info", url, "--ca-file", on_z(tmp_path / "certificate.pem"), env=environment)


def test_drives_shares_wildcards_and_long_names_in_japanese(tmp_path):
    folder = tmp_path / ("撮影" + "x" * 200) / ("y" * 200)
    folder.mkdir(parents=True)
    for name in ("部屋1", "部屋2"):
        shutil.copy(SCENE, folder / f"{name}{''.join(SCENE.suffixes)}")
    below = str(folder.relative_to(tmp_path)).replace("/", "\\")
    links = DEVICES / "s:", DEVICES / "unc/nas/scans"
    for link in links:
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(tmp_path)
    try:
        linux("convert", SCENE, SCENE, tmp_path / "linux.splat")
        succeed("convert", rf"S:\{below}\部屋*", rf"\\nas\scans\{below}\新しい\lod-meta.json")
        succeed("convert", rf"\\nas\scans\{below}\部屋?.*", rf"S:\{below}\両方.splat")
        assert "62,000" in succeed("info", rf"\\nas\scans\{below}\新しい")
    finally:
        for link in links:
            link.unlink()
    assert (folder / "両方.splat").read_bytes() == (tmp_path / "linux.splat").read_bytes()


def test_an_asset_may_not_send_windows_to_another_machine(tmp_path):
    linux("convert", SCENE, tmp_path / "meta.json")
    meta = tmp_path / "meta.json"
    meta.write_text(meta.read_text().replace('"quats.webp"', r'"\\\\nas\\scans\\quats.webp"'))
    result = windows("convert", "meta.json", "a.ply", cwd=tmp_path)
    assert result.returncode == 1 and "quats.webp" in result.stderr and "path" in result.stderr, result.stderr


def test_a_console_shows_progress_and_ctrl_c_leaves_nothing(tmp_path):
    child, terminal = pty.fork()
    if child == 0:
        os.execvp("wine", ["wine", EXE, "convert", *[on_z(SCENE)] * 100, on_z(tmp_path / "a.stipple")])
    shown, is_interrupted = b"", False
    try:
        while piece := os.read(terminal, 4096):
            shown += piece
            if b"%" in shown and not is_interrupted:
                is_interrupted = os.write(terminal, b"\x03") == 1
    except OSError:
        pass  # Linux says so when the terminal has closed.
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 130, shown
    assert b"interrupted" in shown
    assert list(tmp_path.iterdir()) == []


def test_a_film_goes_through_the_ffmpeg_on_the_path_and_no_other(tmp_path):
    # No ffmpeg for Windows is at hand, so this one saves the frames as they come.
    source = r"""
        #include <fcntl.h>
        #include <io.h>
        #include <stdio.h>
        int main(int count, char** words) {
            FILE* film = fopen(words[count - 1] + sizeof "file:" - 1, "wb");
            _setmode(0, _O_BINARY);
            for (int byte; film && (byte = getchar()) != EOF;) fputc(byte, film);
            return !film;
        }"""
    (tmp_path / "a b").mkdir()
    subprocess.run(
        ["x86_64-w64-mingw32-gcc-posix", "-xc", "-", "-o", tmp_path / "a b/ffmpeg.exe"],
        input=source,
        text=True,
        check=True,
    )
    film = "render", on_z(SCENE), "--orbit", "3", "--size", "640x480", "--out", "a.mp4"
    assert "not on the PATH" in windows(*film, cwd=tmp_path / "a b").stderr
    succeed(*film, cwd=tmp_path / "a b", env=os.environ | {"WINEPATH": on_z(tmp_path / "a b")})
    assert (tmp_path / "a b/a.mp4").stat().st_size == 3 * 640 * 480 * 4
