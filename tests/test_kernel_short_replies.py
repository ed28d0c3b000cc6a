"""What is long is folded, with the whole still to be had. Nothing opens a browser."""

import pytest
from host import python

PNG = b"\x89PNG"


@pytest.fixture
def full(host):
    host.cell("import numpy as np, pandas as pd", python=python("3.13", full=True)).expect()
    return host


@pytest.mark.parametrize("version", ["3.9", "3.13", "3.15"])
def test_a_librarys_frames_are_folded_and_the_users_are_not(host, place, version):
    (place.work / "m.py").write_text("import json\ndef f(): return json.loads('{')\n")
    reply = host.cell("import m\nm.f()", python=python(version))
    reply.expect(has="json.loads('{')", error="JSONDecodeError")
    assert "[3 frames in json, the last raw_decode at decoder.py:" in reply.body
    assert "%more" in reply.body and reply.body.count('File "') == 2
    assert host.cell("%more").expect().body.count('File "') == 5


def test_a_deep_recursion_is_short(host):
    reply = host.cell("def a(): b()\ndef b(): a()\na()").expect(error="RecursionError")
    assert "more frames]" in reply.body and len(reply.body) < 2500


def test_a_repeated_warning_is_shown_once(host):
    code = (
        "import warnings\nfor n in range(5):\n    warnings.warn(f'gap {n}')\nwarnings.warn('other')"
    )
    reply = host.cell(code).expect(has="4 more like that UserWarning")
    assert "gap 0" in reply.body and "gap 1" not in reply.body and "other" in reply.body
    host.cell("%more").expect(has="gap 4")
    code = "with warnings.catch_warnings(record=True) as all:\n    [*map(warnings.warn, '12')]"
    host.cell(code + "\nlen(all)").expect("2")


def test_a_huge_value_is_folded_unless_there_is_room(host):
    reply = host.cell("list(range(10**6))").expect(has="list of 1,000,000")
    assert reply.body.startswith("[0, 1, 2") and "999999]" in reply.body and len(reply.body) < 1100
    host.cell("list(range(5000))").expect(has="%more")
    host.read("python", grep=" 2500, 2501").expect(matches=2)
    host.cell("%more", max_chars=50_000).expect(str(list(range(5000))))
    host.cell("list(range(5000))", max_chars=50_000).expect(str(list(range(5000))))
    host.cell("%more", max_chars=50_000).expect(has="this is what cell 2 left out")


def test_a_wide_frame_has_every_column_and_no_padding(full):
    make = "df = pd.DataFrame({f'mean dimension {n}': np.arange(569) / 4 for n in range(31)})\ndf"
    reply = full.cell(make).expect(has="[569 rows x 31 columns]")
    assert "mean dimension 30: 0.00 | 0.25 | 0.50 | ... | 141.75 | 142.00\n" in reply.body
    assert len(reply.body) < 2300
    assert "mean dimension 29  mean dimension 30" in full.cell("%more").body
    full.cell("df.head(20)").expect(has="\n19 | 4.75 | 4.75 |")


def test_a_seventh_figure_is_still_to_be_had(full):
    code = "import matplotlib.pyplot as plt\nfor n in range(7): plt.figure().add_subplot()"
    assert len(full.cell(code).expect(has="%more shows 1 more").images) == 6
    assert len(full.cell("%more").expect().images) == 1


def test_altair_and_svg_are_pictures_where_there_is_an_exporter(full):
    chart = "import altair as alt\nc = alt.Chart(pd.DataFrame({'a': [1]})).mark_bar().encode(x='a')"
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><circle r="4"/></svg>'
    full.cell(chart + "\nfrom IPython.display import SVG").expect()
    for code in "c", "c.show()", f"SVG({svg!r})":
        (image,) = full.cell(code, timeout_ms=80_000).expect().images
        assert image.startswith(PNG)
    full.cell("import sys; sys.modules['vl_convert'] = None")
    full.cell("c").expect("<altair Chart; to see it, %pip install vl-convert-python>")
    full.cell(f"SVG({svg!r})").expect(has="<circle")


def test_nothing_opens_a_browser(place):
    host = place.serve(BROWSER="sh -c 'touch opened' %s", DISPLAY=":0")
    make = "import plotly.express as px, webbrowser\nfigure = px.scatter(x=[1], y=[1])"
    host.cell(make, python=python("3.13", full=True)).expect()
    for code in "figure", "figure.show()", "figure.show(renderer='browser')":
        host.cell(code).expect(
            "<plotly figure: scatter; to see it, %pip install kaleido, which needs Chrome>"
        )
    host.cell("figure.write_html('a.html', auto_open=True)").expect(has="a.html")
    assert host.cell("import PIL.Image\nPIL.Image.new('L', (2, 2)).show()").expect().images
    assert not (place.work / "opened").exists()


def test_a_styler_json_and_an_images_path(full):
    full.cell("pd.DataFrame({'a': [0.5]}).style.format('{:.0%}')").expect(has="50%")
    full.cell("from IPython.display import JSON\nJSON({'rows': 3})").expect('{"rows": 3}')
    full.cell("import pathlib, PIL.Image\nPIL.Image.new('L', (2, 2)).save('a.png')")
    for code in "pathlib.Path('a.png')", "display('a.png')":
        assert full.cell(code).expect().images[0].startswith(PNG)
    assert not full.cell("'a.png'").expect(has="display(_)").images
    full.cell("'b.png'").expect("'b.png'")
