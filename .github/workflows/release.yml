# A tag such as v0.1.0 builds and publishes a release. Started by hand, it only builds the files.
# docs/releasing.md says what must be set up first.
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
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - name: Name the server in the wheel's description, where the MCP registry looks for it
        run: |
          printf '\n<!-- mcp-name: io.github.%s/replhold -->\n' "$GITHUB_REPOSITORY_OWNER" >>README.md
      - run: rustup update stable
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --out wheels
      - name: Install the wheel and run the demo
        run: |
          python3 -m venv trial
          trial/bin/pip install --no-index wheels/*.whl
          trial/bin/replhold demo
          mkdir -p "binaries/$TARGET"
          cp trial/bin/replhold "binaries/$TARGET/"
      - name: Check that the tag names this version
        if: github.event_name == 'push'
        run: diff <(trial/bin/replhold --version) <(echo "replhold ${GITHUB_REF_NAME#v}")
      - uses: actions/upload-artifact@v4
        with:
          name: built-${{ matrix.target }}
          path: |
            wheels
            binaries
          if-no-files-found: error

  package:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: built-*
          merge-multiple: true
      - name: Install mcpb and the registry's schema
        run: |
          pipx install uv
          envs=$PWD/target/test-env uv=uv bash -eu scripts/setup.d/packaging.sh
      - name: Pack and validate
        run: |
          mv wheels dist
          scripts/package-release binaries dist --repository "$GITHUB_REPOSITORY"
          uvx check-jsonschema@0.39.0 \
            --schemafile target/test-env/packaging/server.schema.json dist/server.json
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist
          if-no-files-found: error

  github:
    if: github.event_name == 'push'
    needs: package
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: { name: release, path: dist }
      - run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}

  pypi:
    needs: github
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with: { name: release, path: dist }
      - run: mkdir wheels && mv dist/*.whl wheels/
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels

  # It comes last, since the registry checks that the bundle and the wheels can be downloaded.
  registry:
    needs: pypi
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with: { name: release }
      - name: Fetch the latest publisher, since the registry may refuse an older one
        run: |
          gh release download --repo modelcontextprotocol/registry \
            --pattern mcp-publisher_linux_amd64.tar.gz
          tar -xzf mcp-publisher_linux_amd64.tar.gz mcp-publisher
        env:
          GH_TOKEN: ${{ github.token }}
      - run: ./mcp-publisher login github-oidc
      - run: ./mcp-publisher publish
