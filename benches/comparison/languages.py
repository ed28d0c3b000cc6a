"""Cells in other languages, beside the same cells through jupyter_client."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import partial

from harness.place import ENVS, Place

from .figures import Row, Sampler, medians
from .kernels import KERNEL_PYTHON, cell, ipykernel

FILE = "{connection_file}"
# For each: its name in the table, its command, and what it shows for 1+1.
KERNELSPECS: dict[str, tuple[str, list[object], str]] = {
    "deno": ("Deno", [ENVS / "conda-node/bin/deno", "jupyter", "--kernel", "--conn", FILE], "2"),
    "ir": ("IRkernel", ["R", "--slave", "-e", "IRkernel::main()", "--args", FILE], "[1] 2"),
    "ipy": ("ipykernel", [KERNEL_PYTHON, "-m", "ipykernel_launcher", "-f", FILE], "2"),
}


def languages(quick: bool) -> Iterator[Row]:
    with Place() as place:
        for name, (_, command, _) in KERNELSPECS.items():
            (folder := place.root / "kernels" / name).mkdir(parents=True)
            spec = {"argv": list(map(str, command)), "display_name": name, "language": name}
            (folder / "kernel.json").write_text(json.dumps(spec))
        variables = {"JUPYTER_PATH": str(place.root), "NO_COLOR": "1"}
        place.env |= variables
        client = place.serve()
        for name, (title, _, shown) in KERNELSPECS.items():
            with ipykernel(name, **variables) as peer:
                peer.cell(None, shown)
                samplers: dict[str, Sampler] = {"theirs": partial(peer.cell, "1+1", shown)}
                for kernel in [name, "javascript"] if name == "deno" else [name]:
                    cell(client, "1+1", shown, kernel=kernel)
                    samplers[kernel] = partial(cell, client, "1+1", shown, session_id=kernel)
                # At its thousandth result IPython prints a warning.
                theirs, bridged, *own = medians(samplers, 3 if quick else 20, 45)
            for javascript in own:
                yield Row("A JavaScript cell", javascript, "Deno by jupyter_client", theirs, 0.2)
            yield Row(f"A cell in {title}, by the bridge", bridged, "jupyter_client", theirs, 1.2)
