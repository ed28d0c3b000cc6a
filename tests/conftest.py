import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("host", "engines")

import engines  # noqa: E402
from host import Place  # noqa: E402


@pytest.fixture
def place():
    place = Place(Path(tempfile.mkdtemp(prefix="replhold-")).resolve())
    try:
        yield place
    finally:
        place.clean_up()
        shutil.rmtree(place.root, ignore_errors=True)


@pytest.fixture
def host(place):
    return place.serve()


@pytest.fixture(params=["on", "off"], ids=["probe", "fallback"])
def probe(request, place):
    """Runs a test twice: on the operating system's word, and as on a system that gives none."""
    place.env["REPLHOLD_PROBE"] = request.param
    return request.param == "on"


@pytest.fixture
def any_host(place, probe):
    return place.serve()


@pytest.fixture
def fish_has_run(place):
    """In a home folder where it has not, fish first reads every manual page in the background."""
    (place.home / ".local/share/fish/generated_completions").mkdir(parents=True)


@pytest.fixture(scope="session")
def database_servers():
    with engines.Servers() as running:
        yield running


@pytest.fixture(params=engines.ALL)
def db(request, place, host, database_servers):
    return engines.Database(request.param, place, host, database_servers)
