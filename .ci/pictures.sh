# shellcheck shell=bash
# What the scripts in .ci/platform draw, and how they judge it. They source this from the repository's root.

# The program that a package's pictures are held against. STIPPLE names one that is already built.
reference=${STIPPLE:-./run}

# The paths are relative, so that they also hold in a root.
pictures=build-platforms/pictures
scene=../shared/data/captures/playbot-31k/playbot-31k.compressed.ply
mkdir -p $pictures

# A clone has no captures beside it, and takes a ball of coloured splats.
if [[ ! -f $scene ]]; then
    scene=$pictures/ball.splat
    python3 - >$scene <<'END'
import math, struct, sys
for index in range(5000):
    y, turn = index / 2500 - 1, 2.39996 * index
    centre = math.sqrt(1 - y * y) * math.cos(turn), y, math.sqrt(1 - y * y) * math.sin(turn)
    colour = (int(127 + 127 * each) for each in centre)
    sys.stdout.buffer.write(struct.pack("<6f8B", *centre, 0.03, 0.02, 0.03, *colour, 230, 255, 128, 128, 128))
END
fi

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# draw NAME PROGRAM... has a `stipple` command draw the scene as $pictures/NAME.png.
draw() {
    rm -f "$pictures/$1.png"
    "${@:2}" -q render "$scene" --size 640x360 --out "$pictures/$1.png"
}

# draw_in_python NAME PYTHON... does so with the Python package.
draw_in_python() {
    rm -f "$pictures/$1.png"
    "${@:2}" -c 'import stipple, sys
with stipple.Scene(sys.argv[1]) as scene:
    scene.render(scene.orbit(1, width=640, height=360)[0]).save(sys.argv[2])' "$scene" "$pictures/$1.png"
}

# expect_picture NAME fails unless that picture is within 50 dB of the reference program's.
expect_picture() {
    [[ ${has_reference:-} ]] || draw reference "$reference"
    has_reference=yes
    "$reference" compare --json "$pictures/reference.png" "$pictures/$1.png" | python3 -c 'import json, sys
view = json.load(sys.stdin)["views"][0]
print(sys.argv[1], "is within", round(view["psnr"], 1), "dB")
sys.exit(view["blank"] or view["psnr"] < 50)' "$1" || fail "$pictures/$1.png is not the reference's picture"
}

# expect_window NAME COMMAND... runs a viewer on a new display, whose name replaces a word DISPLAY=, and fails
# unless a scene appears. It leaves a screenshot as $pictures/NAME.png.
expect_window() (
    cmake/install-packages.sh ffmpeg xvfb
    # Xvfb would otherwise start afresh after each screenshot, and refuse a viewer that comes just then.
    read -r display < <(exec Xvfb -displayfd 1 -screen 0 1280x720x24 -nolisten tcp -noreset 2>/dev/null)
    server=$!
    command=("${@:2}")
    # The viewer gets a process group, since the command may be a function that waits for it.
    set -m
    "${command[@]/#DISPLAY=/DISPLAY=:$display}" &
    viewer=$!
    set +m
    trap 'kill -- -$viewer || true; wait $viewer || true; kill $server' EXIT
    for _ in {1..60}; do
        sleep 3
        ffmpeg -nostdin -v error -y -f x11grab -draw_mouse 0 -i ":$display" -frames:v 1 "$pictures/$1.png"
        # Panels and text alone have few colours.
        colours=$(ffmpeg -nostdin -v error -i "$pictures/$1.png" -f rawvideo -pix_fmt rgba - | od -An -v -w4 -tx4 | sort -u | wc -l)
        ((colours < 10000)) || { echo "$1 shows $colours colours" && exit; }
        kill -0 $viewer
    done
    fail "the viewer showed no scene in $pictures/$1.png"
)

# expect_deb SUITE FILE installs a package in a minimal system of roots.sh, where it must draw and publish.
expect_deb() {
    make_root "$1" "$1"
    copy_root "$1" trial
    in_root trial apt-get update -qq
    in_root trial env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "./$2" >/dev/null
    draw "$1-deb" in_root trial stipple
    expect_picture "$1-deb"
    in_root trial stipple -q publish "$scene" /tmp/site
    in_root trial test -s /usr/share/doc/stipple/licences/supersplat-viewer/LICENSE
}
