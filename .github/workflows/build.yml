# Tests on every desktop, builds the library for each platform, and packs them all into one zip.
name: Build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  RUSTUP_TOOLCHAIN: 1.95.0

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/godot
      - run: sudo apt-get update
      - run: >-
          sudo apt-get install --yes --no-install-recommends
          conntrack coturn libgl1-mesa-dri miniupnpd-nftables nats-server nftables xvfb
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: ci/test

  suites:
    name: suites (${{ matrix.runner }})
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        runner: [windows-2025, macos-15]
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/godot
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - run: go install github.com/nats-io/nats-server/v2@v2.11.0
      - run: ci/test godot

  library:
    name: library (${{ matrix.platform }})
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - platform: linux.x86_64
            runner: ubuntu-24.04
            targets: x86_64-unknown-linux-gnu
          - platform: linux.arm64
            runner: ubuntu-24.04
            targets: aarch64-unknown-linux-gnu
          - platform: windows.x86_64
            runner: windows-2025
            targets: x86_64-pc-windows-msvc
          - platform: macos
            runner: macos-15
            targets: aarch64-apple-darwin,x86_64-apple-darwin
          - platform: ios
            runner: macos-15
            targets: aarch64-apple-ios
          # The runner's image has the NDK, and sets ANDROID_NDK_HOME.
          - platform: android.arm64
            runner: ubuntu-24.04
            targets: aarch64-linux-android
          - platform: web
            runner: ubuntu-24.04
            targets: wasm32-unknown-emscripten
    steps:
      - uses: actions/checkout@v5
      # The version of Godot's official templates.
      - if: matrix.platform == 'web'
        uses: mymindstorm/setup-emsdk@v14
        with:
          version: 4.0.20
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target ${{ matrix.targets }}
      - run: |
          library=$(ci/library ${{ matrix.platform }})
          mkdir dist
          cp "$library" dist
      - uses: actions/upload-artifact@v4
        with:
          name: library-${{ matrix.platform }}
          path: dist/*
          if-no-files-found: error

  package:
    needs: library
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/godot
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: actions/download-artifact@v5
        with:
          pattern: library-*
          path: libraries
          merge-multiple: true
      - run: |
          zip=$(ci/package --from libraries)
          ci/test package "$zip"
      - uses: actions/upload-artifact@v4
        with:
          name: package
          path: dist/*.zip
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: [test, suites, package]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: package
      - run: gh release create "$GITHUB_REF_NAME" ./*.zip --repo "$GITHUB_REPOSITORY" --verify-tag --notes ""
        env:
          GH_TOKEN: ${{ github.token }}
