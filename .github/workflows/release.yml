# A tag such as v0.3.0 builds, tests and releases. A run by hand does all but release.
name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { platform: darwin-arm64, runner: macos-15, target: aarch64-apple-darwin }
          - { platform: darwin-x64, runner: macos-15-intel, target: x86_64-apple-darwin }
          - { platform: win32-x64, runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      # Users need no Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v7
      - run: rustup toolchain install stable --profile minimal --target "$TARGET" && rustup default stable
      - run: cargo test --locked
      - name: Build for glibc 2.17
        if: runner.os == 'Linux'
        run: |
          python3 -m venv "$RUNNER_TEMP/zig"
          source "$RUNNER_TEMP/zig/bin/activate"
          pip install cargo-zigbuild==0.24.0 ziglang==0.15.2
          cargo zigbuild --locked --release --bin wfx --target "$TARGET.2.17"
          docker run --rm --volume "$PWD:/wfx:ro" --workdir /wfx centos:7 \
            "target/$TARGET/release/wfx" replay corpus/demo/trailing-space
      - name: Build
        if: runner.os != 'Linux'
        run: |
          cargo build --locked --release --bin wfx --target "$TARGET"
          "target/$TARGET/release/wfx" replay corpus/demo/trailing-space
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.platform }}
          path: target/${{ matrix.target }}/release/wfx${{ runner.os == 'Windows' && '.exe' || '' }}
          if-no-files-found: error

  pack:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          path: target/binaries
      - run: |
          pairs=()
          for binary in target/binaries/*/*; do pairs+=("$(basename "$(dirname "$binary")")=$binary"); done
          node npm/pack.js target/npm "${pairs[@]}"
          cd target/npm
          sha256sum -- *.tgz >SHA256SUMS
      - uses: actions/upload-artifact@v7
        with:
          name: packages
          path: target/npm

  install:
    needs: pack
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          name: packages
          path: target/npm
      - run: |
          platform=$(node -p 'process.platform + "-" + process.arch')
          npm install --global --offline --ignore-scripts ./target/npm/wfx-[0-9]*.tgz ./target/npm/wfx-"$platform"-*.tgz
          wfx replay corpus/demo/trailing-space

  release:
    if: github.ref_type == 'tag'
    needs: install
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: packages
      - name: Check that the tag is the packages' version
        run: test -f "wfx-${GITHUB_REF_NAME#v}.tgz"
      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes ./*.tgz SHA256SUMS
      - if: vars.PUBLISH_TO_NPM == 'true'
        uses: actions/setup-node@v7
        with:
          node-version: 24
          registry-url: https://registry.npmjs.org
      - name: Publish the binaries, then the package that depends on them
        if: vars.PUBLISH_TO_NPM == 'true'
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: for tarball in ./wfx-[a-z]*.tgz ./wfx-[0-9]*.tgz; do npm publish --access public "$tarball"; done
