"""The story in docs/walkthrough.md, with the cells read from that page."""

import collections
import io
import random
import re
import tarfile

from host import PROJECT

CELLS = re.findall(r"```python\n(.*?)\n```", (PROJECT / "docs/walkthrough.md").read_text(), re.S)
ENDINGS = {
    "timeout": "ERROR upstream timed out after 30s",
    "memory": "FATAL out of memory",
    "disk": "ERROR no space left on device",
    "clean": "INFO finished",
}


def make_archives(folder):
    """Writes 10 archives of 50 logs. Returns how many end each way, and their total size."""
    chance = random.Random(0)
    causes, size = collections.Counter(), 0
    folder.mkdir()
    for node in range(10):
        with tarfile.open(folder / f"node{node}.tar.gz", "w:gz", compresslevel=1) as archive:
            for job in range(50):
                (cause,) = chance.choices(list(ENDINGS), weights=[3, 2, 1, 14])
                lines = [f"INFO step {n} took {chance.randrange(999)} ms" for n in range(800)]
                data = "\n".join([*lines, ENDINGS[cause]]).encode()
                entry = tarfile.TarInfo(f"node{node}/job{job}.log")
                entry.size = len(data)
                archive.addfile(entry, io.BytesIO(data))
                causes[cause] += 1
                size += len(data)
    return causes, size


def test_investigation_outlives_its_server_and_its_kernel(place):
    causes, size = make_archives(place.work / "archives")
    totals = str(sorted(causes.items()))
    unpack, find, classify, aggregate, crash, recheck = CELLS
    first, second = place.serve(), place.serve()

    replies = [
        first.cell(unpack).expect(has="10"),
        first.cell(find).expect(f"(500, {size})"),
        first.cell(classify).expect("500"),
    ]
    first.kill()
    replies += [
        second.state("vars").expect(has="causes: dict (len 500, cell 3)"),
        second.cell(aggregate).expect(totals),
        second.state("checkpoint", name="classified").expect(has="pool"),
        second.cell(crash).expect(status="completed", signal="SIGKILL"),
        second.state("restore", name="classified").expect(status="idle"),
        second.cell(recheck).expect(f"({totals}, True)"),
    ]

    returned = [len(reply.text.encode()) for reply in replies]
    print(*(reply.text for reply in replies), sep="\n\n")
    print(f"worked on {size} bytes; returned {sum(returned)}: {returned}")
    assert sum(returned) * 1000 < size
