"""Drawing a figure, in whatever scripts its names are written."""

import io
import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import matplotlib.style
from matplotlib.figure import Figure as Canvas
from matplotlib.text import Text

from crowdtrial.analysis.report import fonts, mobile_figures
from crowdtrial.analysis.report.model import Figure
from crowdtrial.analysis.report.style import RC

DPI = 160
_MAX_NAMED = 5


@dataclass(frozen=True)
class Image:
    """A figure for the page. It is SVG if the usual font does not suffice, so that the browser draws the text."""

    content: bytes
    media_type: str
    inches: tuple[float, float]


@dataclass(frozen=True)
class Picture:
    png: bytes
    pdf: bytes
    wide: Image
    narrow: Image
    """The layout for a phone."""
    missing: frozenset[str]
    """The characters that no installed font has."""


def draw(figure: Figure, footer: str = "") -> Picture:
    with matplotlib.style.context(["default", RC]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # `font_warnings` says so once
        canvas = _laid_out(figure, footer)
        unusual = fonts.beyond_usual("".join(text.get_text() for text in canvas.findobj(Text)))
        families, missing = fonts.fallbacks(unusual)
        if families:
            matplotlib.rcParams["font.family"] = [fonts.USUAL, *families, "sans-serif"]
            matplotlib.rcParams["pdf.fonttype"] = 3  # as Type 42, an OpenType font such as Noto CJK makes a faulty PDF
            canvas = _laid_out(figure, footer)
        wide = narrow = _image(canvas, as_svg=bool(unusual))
        png = _image(canvas).content if unusual else wide.content
        pdf = _saved(canvas, "pdf", metadata={"CreationDate": None})
        if figure.size[0] > mobile_figures.WIDTH:
            mobile_figures.stack(canvas)
            narrow = _image(_with_fixed_layout(canvas), as_svg=bool(unusual))
        return Picture(png, pdf, wide, narrow, missing)


def font_warnings(pictures: Iterable[Picture]) -> list[str]:
    """Return one warning of the characters that no installed font has, or none."""
    missing = sorted({character for picture in pictures for character in picture.missing})
    if not missing:
        return []
    named = ", ".join(f"{character} (U+{ord(character):04X})" for character in missing[:_MAX_NAMED])
    more = f" and {len(missing) - _MAX_NAMED} more" if len(missing) > _MAX_NAMED else ""
    return [
        f"No installed font can draw {named}{more}, so the PNG and PDF figures show boxes there. report.html uses the "
        "browser's fonts. Install one, such as Noto Sans for that script or the black-and-white Noto Emoji, and run "
        "this again."
    ]


def _laid_out(figure: Figure, footer: str) -> Canvas:
    canvas = Canvas(figure.size, DPI, layout="constrained")
    figure.draw(canvas)
    if footer:
        canvas.supxlabel(footer, x=0.995, ha="right", fontsize=7, color="#8a4b00")
    return _with_fixed_layout(canvas)


def _with_fixed_layout(canvas: Canvas) -> Canvas:
    canvas.get_layout_engine().execute(canvas)  # type: ignore[union-attr]
    canvas.set_layout_engine(None)  # or each save would draw everything twice
    return canvas


def _image(canvas: Canvas, *, as_svg: bool = False) -> Image:
    inches = canvas.get_figwidth(), canvas.get_figheight()
    if as_svg:
        return Image(_saved(canvas, "svg", metadata={"Date": None}), "image/svg+xml", inches)
    content = _saved(canvas, "png", metadata={"Software": None}, pil_kwargs={"compress_level": 2})
    return Image(content, "image/png", inches)


def _saved(canvas: Canvas, form: str, **options: object) -> bytes:
    file = io.BytesIO()
    canvas.savefig(file, format=form, **options)  # type: ignore[arg-type]
    return file.getvalue()
