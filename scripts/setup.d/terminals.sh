# shellcheck shell=bash
# Shells, REPLs and screens for the tests of prompts, menus and people's own set-ups.
need dialog:dialog fish:fish fzf:fzf htop:htop irb:ruby nano:nano php:php-cli whiptail:whiptail
from_conda conda actionlint starship
from_conda conda-bash bash=4.4
for version in 2.7 3.6; do
  [ -x "$envs/$version/bin/python" ] || link_python "$version"
done

# The rest of the programs that benches/programs drives.
if [ "${1-}" = --survey ]; then
  need R:r-base-core dlv:delve erl:erlang-base ghci:ghc gnuplot:gnuplot-nox go:golang-go \
    guile-3.0:guile-3.0 iex:elixir jshell:default-jdk-headless lua5.4:lua5.4 mksh:mksh \
    ocaml:ocaml-interp perl:perl sbcl:sbcl sftp:openssh-client swipl:swi-prolog-core \
    /usr/lib/openssh/sftp-server:openssh-sftp-server
  from_conda conda-survey deno julia
fi
