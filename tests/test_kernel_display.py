"""Rich results: images, `display()` and data frames."""

import struct

import pytest
from host import python

PNG = b"\x89PNG"
DRAWING = """
import struct, zlib
class Drawing:
    def __init__(self, side): self.side = side
    def _repr_png_(self):
        def chunk(kind, data):
            body = kind + data
            return struct.pack('>I', len(data)) + body + struct.pack('>I', zlib.crc32(body))
        head = struct.pack('>IIBBBBB', self.side, self.side, 8, 0, 0, 0, 0)
        rows = zlib.compress(bytes(self.side + 1) * self.side)
        chunks = chunk(b'IHDR', head) + chunk(b'IDAT', rows) + chunk(b'IEND', b'')
        return b'\\x89PNG\\r\\n\\x1a\\n' + chunks
"""


@pytest.fixture(params=["3.9", "3.13"])
def full(request, host):
    host.cell(DRAWING, python=python(request.param, full=True)).expect()
    return host


def size(png):
    return struct.unpack(">II", png[16:24])


def test_repr_png_needs_no_library(host):
    host.cell(DRAWING).expect()
    assert [size(image) for image in host.cell("Drawing(8)").expect().images] == [(8, 8)]
    reply = host.cell("display(1, Drawing(2), 'a')").expect("1\n<Drawing image>\n'a'")
    assert len(reply.images) == 1
    assert not host.cell("Drawing").expect("<class '__main__.Drawing'>").images


def test_images_past_the_limits_are_left_out_aloud(host):
    host.cell(DRAWING)
    reply = host.cell("for n in range(10): display(Drawing(4))").expect(has="%more shows 4 more")
    assert len(reply.images) == 6
    assert not host.cell("Drawing(3000)").expect(has="3000x3000").images
    broken = "class B:\n    def _repr_png_(self): return b'junk'\nB()"
    assert not host.cell(broken).expect(has="not a whole PNG").images


def test_huge_value_is_cut(host):
    host.cell("'x' * 20_000_000").expect(has="20,000,002 characters", status="idle")


def test_each_matplotlib_figure_comes_back_once(full):
    for code, count in [
        ("import matplotlib.pyplot as plt\nplt.plot([1, 2]); plt.show()", 1),
        ("1", 0),
        ("plt.plot([1]); plt.figure(); plt.plot([2])", 2),
        ("figure, axes = plt.subplots()\nfigure", 1),
        ("axes.plot([3]); figure", 1),
        ("plt.plot([1]); plt.savefig('p.png'); plt.close()", 0),
        ("%matplotlib inline\nplt.plot([1]);", 1),
        ("import matplotlib; matplotlib.use('Agg')\nplt.plot([1]);", 0),
        ("plt.show()", 1),
    ]:
        reply = full.cell(code).expect(status="idle")
        assert [image[:4] for image in reply.images] == [PNG] * count, code
        assert "Warning" not in reply.body
    (image,) = full.cell("plt.subplots(figsize=(60, 10))[0]").expect(has="scaled").images
    assert max(size(image)) <= 1568


def test_pictures_are_scaled_to_fit(full):
    (image,) = full.cell("from PIL import Image\nImage.new('CMYK', (30, 20))").expect().images
    assert size(image) == (30, 20)
    noise = "import os\nImage.frombytes('RGB', (2000, 2000), os.urandom(12_000_000))"
    (image,) = full.cell(noise).expect(has="scaled from 2000x2000").images
    assert len(image) <= 750_000
    (image,) = full.cell("Drawing(3000)").expect(has="scaled").images
    assert size(image) == (1568, 1568)
    code = "from IPython import display as d\nd.display(d.Image(Drawing(5)._repr_png_()))"
    assert [size(image) for image in full.cell(code).expect().images] == [(5, 5)]
    full.cell("d.Markdown('# Title')").expect("# Title")


def test_data_frames_are_compact_text_with_a_row_a_line(full):
    code = "import pandas as pd\npd.DataFrame({f'column_{n}': range(100_000) for n in range(14)})"
    lines = full.cell(code).expect(has="[100000 rows x 14 columns]").body.splitlines()
    assert len(lines[0].split()) == 14 and len(lines) < 15
    full.cell("pd.DataFrame({'a': [1, 2]})").expect("   a\n0  1\n1  2")
    full.cell("import numpy as np\nframe, grid = pd.DataFrame({'a': [1.5]}), np.zeros((900, 40))")
    full.state("vars").expect(has="frame: DataFrame (1x1, cell 4) = columns ['a']")
    full.state("vars").expect(has="grid: ndarray (900x40 float64, cell 4) = [0.0, 0.0")
    full.state("vars", name="frame").expect(has="a float64")
    full.state("vars", name="grid").expect(has="288 kB")
