# shellcheck shell=bash
# The programs that benches/endure drives, beyond those that every test has.
need bc:bc dash:dash ed:ed mount:mount tclsh:tcl unshare:util-linux
