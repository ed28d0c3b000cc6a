"""One call reaches each planted bug's faulty value."""

import os

import planted
import pytest
from host import python

# Without its Python, lldb shows no Rust value but numbers.
ON_LLDB = ["owners", "account", "transfer", "pages", "meter", "window"]


@pytest.fixture
def host(place):
    """rustup looks in the home folder for its toolchain."""
    return place.serve(RUSTUP_HOME=os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup")))


@pytest.mark.parametrize("name", planted.BUGS)
def test_bug_is_found_in_one_call(host, place, name):
    bug, n = planted.BUGS[name], 100 + sum(name.encode()) % 19 * 11 + 3
    planted.build(name, place.work)
    code = "import replhold\n" + planted.filled(bug["cell"], n)
    reply = host.cell(code, python=python("3.13", full=True))
    assert len(reply.expect(has=planted.filled(bug["shows"], n)).body) < 1300


@pytest.mark.parametrize("name", ON_LLDB)
def test_lldb_finds_the_same_value(host, place, name):
    bug = planted.BUGS[name]
    planted.build(name, place.work)
    code = planted.filled(bug["cell"], 137).replace('").', '", debugger="lldb").', 1)
    # lldb does not know the value before the last change that it passed over.
    shows = planted.filled(bug["shows"], 137).rpartition(" -> " if name == "meter" else "\0")[2]
    reply = host.cell(f"import replhold\n{code}").expect(has=shows.replace("=0x0", "=NULL"))
    assert "frame #" not in reply.body
