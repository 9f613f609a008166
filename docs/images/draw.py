"""Redraw the pictures in this folder from the built-in example: python docs/images/draw.py

The picture of the report needs `chromium`.
"""

import subprocess
import tempfile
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


def photograph(page: Path) -> None:
    """Its opening, beside a profile."""
    width, height, shot = 960, 1640, page.with_name("shot.png")
    both = Image.new("RGB", (2 * width + 4, height), style.PALE)
    for place, fragment in enumerate(("", "#unit=KEN")):
        options = ["--headless", "--no-sandbox", "--hide-scrollbars", "--virtual-time-budget=5000"]
        options += [f"--window-size={width},{height}", f"--screenshot={shot}"]
        subprocess.run(["chromium", *options, page.as_uri() + fragment], check=True, capture_output=True)
        both.paste(Image.open(shot), (place * (width + 4), 0))
    both.save(Path(__file__).with_name("report.png"), optimize=True)


fit = lacsh.Study.read(str(lacsh.datasets.STUDY_FILE)).fit()
with tempfile.TemporaryDirectory() as folder:
    photograph(fit.report(folder))
with style.context():
    save(plots.effect_over_time(fit).figure, "effect_over_time.png")
    figure = Figure((style.WIDE, 3), layout="constrained")
    titles = {"covariates": "Adjusted for the past (the default)", "gps": "The paper's curve"}
    for ax, (adjust, title) in zip(figure.subplots(1, 2, sharey=True), titles.items(), strict=True):
        plots.dose_response(fit, ax, adjust=adjust).set_title(title, loc="left", weight="bold", pad=18)
    figure.axes[1].set_ylabel("")
    save(figure, "dose_response.png")
