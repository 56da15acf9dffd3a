name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # The set-up and the linters' versions are Debian 12's. The host's unused tool chains are mounted to be deleted,
    # since LibTorch and two build folders need their room.
    container:
      image: debian:12
      options: --init
      volumes:
        - /usr/local/lib/android:/unused/android
        - /usr/share/dotnet:/unused/dotnet
    steps:
      - name: Make room
        run: find /unused -mindepth 2 -delete
      - name: Install Git and pip
        run: apt-get update -q && apt-get install -qy --no-install-recommends ca-certificates git python3-venv
      - uses: actions/checkout@v4
      - name: Install nvcc
        run: |
          python3 -m venv /opt/nvcc
          /opt/nvcc/bin/pip install --no-cache-dir -r packaging/requirements/pip-nvcc.txt
          echo /opt/nvcc/lib/python3*/site-packages/nvidia/cu13/bin >>"$GITHUB_PATH"
      - run: .ci/run
