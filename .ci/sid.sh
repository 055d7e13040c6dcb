# shellcheck shell=bash
# Godot 4 and Monado, which Debian 12 lacks, for the scripts in .ci/platform. They source this from the repository's root.
. .ci/roots.sh

# run_integration_tests FILE has pytest run one file of tests/integrations, on a display of its own.
run_integration_tests() {
    cmake/install-packages.sh ffmpeg python3-numpy python3-pil python3-pytest xauth xvfb
    unpack_packages "$PWD/build-platforms/sid" sid amd64 godot libopenxr-loader1 libopenxr1-monado libvulkan1 \
        libxcursor1 libxi6 libxinerama1 libxkbcommon0 libxrandr2 mesa-vulkan-drivers monado-cli monado-service \
        vulkan-validationlayers
    cmake/unpack-nginx.sh "$PWD/build/nginx"
    ./run --version
    cmake --build build --target stipple_godot
    STIPPLE_SID=$PWD/build-platforms/sid xvfb-run -a -s '-screen 0 1280x720x24' \
        /usr/bin/python3 -B -m pytest -q -s "tests/integrations/$1" "${@:2}"
}
