# Runs the portable accuracy tests on the systems that scripts/test can only emulate or compile for.
name: platforms

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  portable:
    name: ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4

      - uses: actions/setup-go@v5
        with:
          go-version-file: tests/e2e/go.mod
          cache-dependency-path: tests/e2e/go.sum

      - name: Configure for Linux
        if: runner.os == 'Linux'
        run: |
          scripts/install-packages build
          cmake -S . -B build

      - name: Configure for macOS
        if: runner.os == 'macOS'
        run: |
          brew install protobuf-c dwarfutils
          cmake -S . -B build -DCMAKE_PREFIX_PATH="$(brew --prefix)"

      - name: Configure for Windows
        if: runner.os == 'Windows'
        run: |
          vcpkg install --triplet x64-windows zlib curl "protobuf-c[tools]"
          cmake -S . -B build -DSTACKBEAT_LINK_CURL=ON \
            -DCMAKE_TOOLCHAIN_FILE="$VCPKG_INSTALLATION_ROOT/scripts/buildsystems/vcpkg.cmake"

      - name: Build
        run: cmake --build build --config RelWithDebInfo --parallel

      - name: Test
        working-directory: tests/e2e
        env:
          TEST_BUILD_DIR: ${{ github.workspace }}/build
        run: go test -v -run '^Test(Accuracy)?Portable$' .
