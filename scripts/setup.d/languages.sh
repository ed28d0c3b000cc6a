# shellcheck shell=bash
# Jupyter kernels, and a node that can strip types.
need /usr/share/jupyter/kernels/ir:r-cran-irkernel
from_conda conda-node deno nodejs
