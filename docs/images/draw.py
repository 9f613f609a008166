"""Redraw the pictures in this folder from the built-in example: python docs/images/draw.py"""

from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import lacsh
from lacsh import plots
from lacsh.plots import style


def save(figure: Figure, name: str) -> None:
    path = Path(__file__).with_name(name)
    figure.savefig(path, dpi=190)
    Image.open(path).convert("RGB").quantize(256, dither=Image.Dither.NONE).save(path, optimize=True)


fit = lacsh.fit(lacsh.datasets.world_health(), lacsh.datasets.ANCHOR)
with style.context():
    save(plots.index_map(fit).figure, "index_map.png")
    save(plots.effect_over_time(fit).figure, "effect_over_time.png")
    figure = Figure((style.WIDE, 3), layout="constrained")
    titles = {"covariates": "Adjusted for the past (the default)", "gps": "The paper's curve"}
    for ax, (adjust, title) in zip(figure.subplots(1, 2, sharey=True), titles.items(), strict=True):
        plots.dose_response(fit, ax, adjust=adjust).set_title(title, loc="left", weight="bold", pad=18)
    figure.axes[1].set_ylabel("")
    save(figure, "dose_response.png")
