"""One look for every plot, and its way into a page. Nothing here goes through pyplot."""

import io
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sensorkiln.arrays import Floats

BLUE, ORANGE, GREY, INK = "#2166a5", "#d9662b", "#8793a1", "#39434f"
PALETTE = (BLUE, ORANGE, "#2a9d74", "#8e5bb5", "#c9a012", "#c8457a", "#3fa9c9", "#6b7280")
MAX_LABEL = 42
STYLE = {
    "svg.fonttype": "none",  # The browser sets the text, so every script has its glyphs.
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#c3cad3",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-3, 5),
    "grid.color": "#edf0f3",
    "xtick.color": "#66717e",
    "ytick.color": "#66717e",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
}


@dataclass(frozen=True)
class Chart:
    """A plot that is drawn only when it is asked for."""

    title: str
    x_label: str
    y_label: str
    draw: Callable[[Axes], None]

    def figure(self) -> Figure:
        with style.context(["default", STYLE]):
            figure = Figure(figsize=(4.2, 3.1))
            # Fixed margins take half the time of a layout engine, and align the plots of a row.
            axes = figure.add_axes((0.17, 0.15, 0.79, 0.79))
            axes.locator_params(nbins=5)
            axes.set_xlabel(_shortened(self.x_label), parse_math=False)
            axes.set_ylabel(_shortened(self.y_label), parse_math=False)
            self.draw(axes)
        return figure

    def svg(self) -> Markup:
        text = io.StringIO()
        settings = ["default", STYLE, {"svg.hashsalt": ascii(self.title)}]
        with style.context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
            self.figure().savefig(text, format="svg", metadata=no_metadata)
        return Markup(
            re.sub("<[^>]+>\\s*(?=<)", _compact, "<svg" + text.getvalue().split("<svg", 1)[1])
        )


def _compact(tag: re.Match[str]) -> str:
    """Drop what a page does not need: namespaces, repeated ids, fonts and spare digits."""
    text = re.sub(r' xmlns(:\w+)?="[^"]*"|(?<=<g) id="[^"]*"', "", tag[0].rstrip())
    return re.sub(r"(\.\d\d)\d+", r"\1", text) if text.startswith(("<use", "<path")) else text


def _shortened(text: str) -> str:
    """Cut from the middle, since lags and units stand at the end."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    half = MAX_LABEL // 2
    return text if len(text) <= MAX_LABEL else f"{text[:half]}…{text[-half:]}"


def labelled(name: str, unit: str) -> str:
    return f"{name} [{unit}]" if unit and f"[{unit}]" not in name else name


def dots(axes: Axes, x: Floats, y: Floats, **look: Any) -> None:
    usual: dict[str, Any] = {"color": BLUE, "markersize": 3.6, "markeredgewidth": 0, "alpha": 0.55}
    axes.plot(x, y, "o", **usual | look)
