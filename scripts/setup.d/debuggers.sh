# shellcheck shell=bash
# The debuggers whose stops are tested, and the compilers of their targets.
need dlv:delve go:golang-go jdb:default-jdk-headless
