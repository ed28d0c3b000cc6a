# shellcheck shell=bash
# A project manager whose environments the kernel must find. uv and conda are there already.
make_env poetry 3.13
