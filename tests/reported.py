"""The fits that the figures and the report are tested on, and ways to read what they wrote."""

from functools import cache
from html.parser import HTMLParser
from itertools import groupby
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from support import UNTIL_CONVERGED

import lacsh

AWKWARD_UNITS = ["<script>alert(1)</script>", "=1+1", "$x_1$", "../x", "$\\bad{$", "_under", "日本", "NA"]
AWKWARD_UNITS += ["</svg><img src=x>", "{{7*7}}", "-->&amp;", "Türkiye"]
AWKWARD_METRICS = ["$\\metric{$", "=SUM(A1)", "<b>", "policy"]
AWKWARD_PILLARS = ["<img src=x>$\\p{$", "=../{{7*7}}"]
AWKWARD_DOSE, AWKWARD_INDEX, AWKWARD_GROUPS = "$\\dose{$ <u>", "../../$\\index{$", ["$\\group{$", "_b", "@c"]
AWKWARD_IMPRINT = {
    "title": "</title><script>alert(2)</script>",
    "subtitle": "<u>{{7*7}}",
    "organisation": '"><img src=x>',
    "noun": "<u>ward",
    "goalposts": (-4, 4),
    "sources": {"policy": "=HYPERLINK(1)"},
    "units": {"=SUM(A1)": "<u>$"},
}
LOGO = """<svg xmlns="http://www.w3.org/2000/svg" width="8" height="8"><script>alert(3)</script></svg>"""


def quick(data, anchor=None, **settings):
    return lacsh.fit(data, anchor, **{"draws": 60, "chains": 2, "jobs": 1, "progress": False} | settings)


def simulate(units, metrics, covariates, **options):
    """Data with precise metrics, so that even a few units have a clear anchor."""
    parameters = {"a": np.ones(metrics), "Sigma_Y": 0.05 * np.eye(metrics)}
    return lacsh.simulate(units, metrics, covariates, parameters=parameters, **options)


def simulated(units=40, metrics=4, covariates=2, **settings):
    made = simulate(units, metrics, covariates)
    return quick(made.data, made.anchor, **settings)


@cache
def world():
    """The built-in example, with the default number of draws or as many more as it needs."""
    return quick(lacsh.datasets.world_health(), "CAF", draws=2500, chains=4, **UNTIL_CONVERGED)


@cache
def joint_world():
    return quick(world().data, "CAF", joint=True, draws=250)


@cache
def awkward(joint=False):
    """A short, unconverged run in which every name that a user can give looks like code."""
    made = simulate(36, 4, 2, missing=0.05)
    names = dict(enumerate([*AWKWARD_UNITS, "a\x00b\nc", "x" * 300, *(f"place {i}" for i in range(22))]))
    tables = {
        key: made.data.inputs[key].rename(index=names) for key in ("metrics", "covariates", "coordinates")
    }
    other = np.r_[np.nan, np.arange(35) // 2]
    metrics = tables["metrics"].set_axis(AWKWARD_METRICS, axis=1)
    dose, rng = (
        made.data.inputs["treatment"].rename(index=names).rename(AWKWARD_DOSE),
        np.random.default_rng(0),
    )
    dated = metrics.join(dose)
    before = [(dated + rng.normal(0, 0.1, dated.shape)).assign(year=year) for year in range(2010, 2020)]
    data = lacsh.Data(
        metrics,
        dose,
        tables["covariates"].set_axis(["+x", "name"], axis=1),
        coordinates=tables["coordinates"],
        units=pd.DataFrame({"<i>": AWKWARD_GROUPS * 12, AWKWARD_INDEX: other}, tables["metrics"].index),
        pillars={AWKWARD_PILLARS[0]: AWKWARD_METRICS[:2], AWKWARD_PILLARS[1]: AWKWARD_METRICS[2]},
        history=pd.concat(before),
        year=2020,
    )
    return quick(data, names[made.anchor], joint=joint)


def texts(svg):
    """Every piece of text in a drawing, which must be well-formed XML."""
    return ["".join(node.itertext()) for node in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def in_panels(ax):
    """The lines of each small panel, which are those that share its transform."""
    lines = [line for line in ax.lines if line.get_transform() is not ax.transData]
    return [list(same) for _, same in groupby(lines, lambda line: id(line.get_transform()))]


class Document(HTMLParser):
    """A page's `tags`, as (name, attributes), and its visible `text`."""

    def __init__(self, path):
        super().__init__()
        self.tags, self._pieces = [], []
        self.feed(path.read_text("utf-8"))
        self.text = " ".join(" ".join(self._pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.cdata_elem is None:
            self._pieces.append(data)
