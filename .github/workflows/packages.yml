name: Packages

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: packages-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # Each job runs one script of .ci/platform, which builds its packages and then tries them.
  check:
    name: ${{ matrix.check }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    container:
      image: debian:12
      # The checks mount folders in minimal systems of their own.
      options: --privileged
    strategy:
      fail-fast: false
      matrix:
        check: [arm64, deb, debian-13, godot, godot-zip, headset, linux-packages, macos, metal, pip-install, small-gpu, windows, workflow]
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git npm python3
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory '*'
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: .ci/platform/${{ matrix.check }}
      - name: Build the wheels for the other versions of Python
        if: matrix.check == 'linux-packages'
        run: packaging/linux 3.12 3.14
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.check }}
          path: dist/
          if-no-files-found: ignore
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: pictures-${{ matrix.check }}
          path: build-platforms/pictures/*.png
          if-no-files-found: ignore

  # These runners have no Vulkan driver, so the two jobs below read, cook and write, and do not draw.
  windows-zip:
    needs: check
    if: ${{ !cancelled() }}
    runs-on: windows-2022
    timeout-minutes: 15
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: windows
          path: dist
      - run: 7z x -ounpacked dist/*.zip
      - run: .github/try-program "$(find unpacked -name stipple.exe)"

  msvc:
    runs-on: windows-2022
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: ilammy/msvc-dev-cmd@v1
      - run: |
          $env:VCPKG_ROOT = $env:VCPKG_INSTALLATION_ROOT
          cmake --preset msvc -B build-msvc
      - run: cmake --build build-msvc --config Release --target stipple_cli
      - shell: bash
        run: .github/try-program "$(find build-msvc -name stipple.exe)"
