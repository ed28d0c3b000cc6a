"""What cells define, in other processes: pickle, process pools and a Dask cluster."""

import pytest
from host import python

DEFINITIONS = """
import dataclasses, enum, math, multiprocessing, os, pickle
from concurrent.futures import ProcessPoolExecutor

class Sign(enum.Enum):
    PLUS = 1

@dataclasses.dataclass
class Point:
    x: float
    sign: Sign = Sign.PLUS

scale = 2
def stretch(x): return math.floor(x * scale)
def move(point):
    assert type(point) is Point and point.sign is Sign.PLUS
    return Point(stretch(point.x))
"""


@pytest.fixture(params=["3.9", "3.15"])
def kernel(request, host):
    host.cell(DEFINITIONS, python=python(request.param)).expect()
    return host


def test_plain_pickle_finds_the_classes_of_cells(kernel):
    kernel.cell("pickle.loads(pickle.dumps(Point(1))) == Point(1)").expect("True")


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_pools_run_what_cells_define_before_and_after_they_start(kernel, method):
    kernel.cell(f"context = multiprocessing.get_context({method!r})\npool = context.Pool(2)")
    kernel.cell("pool.map(move, map(Point, range(9))) == [Point(n * 2) for n in range(9)]").expect(
        "True"
    )
    kernel.cell("scale = 10\ndef later(x): return stretch(x) + 1\npool.map(later, [1, 2])").expect(
        "[11, 21]"
    )
    kernel.cell("pool.map(lambda x: -x, [1])").expect("[-1]")
    failing = "def fail(x):\n    return x / 0\npool.map(fail, [1])"
    kernel.cell(failing).expect(has="return x / 0", error="ZeroDivisionError")
    code = """
pool.terminate()
with ProcessPoolExecutor(1, context) as executor:
    print(executor.submit(move, Point(1)).result() == Point(10))
queue = context.Queue()
def report(queue): queue.put(Point(stretch(3)))
process = context.Process(target=report, args=(queue,))
process.start()
queue.get().x
"""
    kernel.cell(code).expect("True\n30")


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_globals_set_by_an_initializer_stay(kernel, method):
    code = f"""
context = multiprocessing.get_context({method!r})
lock, table = context.Lock(), None
def prepare(shared):
    global lock, table
    lock, table = shared, [10, 20]
def look_up(n):
    with lock:
        return table[n]
pool = context.Pool(1, prepare, (lock,))
pool.map(look_up, [0, 1], chunksize=1)
"""
    kernel.cell(code).expect("[10, 20]")
    kernel.cell("pool.map(look_up, [1])").expect("[20]")


def test_function_from_a_cell_runs_on_a_dask_cluster(host):
    host.cell(DEFINITIONS, python=python("3.13", full=True))
    start = """
from dask.distributed import Client, LocalCluster
cluster = LocalCluster(n_workers=2, threads_per_worker=1, host='127.0.0.1', dashboard_address=None)
client = Client(cluster)
"""
    host.cell(start, timeout_ms=80_000).expect(status="idle")
    work = "sum(point.x for point in client.gather(client.map(move, list(map(Point, range(100))))))"
    host.cell(work).expect(has="9900")
    host.cell("client.submit(lambda: os.getpid()).result() != os.getpid()").expect(has="True")
    host.state("checkpoint", name="c").expect(has="client: a Dask client")
    host.cell("client.close(); cluster.close()").expect(status="idle")
