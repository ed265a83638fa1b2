"""What every report must do on a phone and on paper."""

PHONE = {"width": 390, "height": 844}
_TYPE_POINTS, _DPI = 8.5, 160
_CUT_OFF = """() => [...document.querySelectorAll('td, th[scope=rowgroup], img, p, figcaption')]
    .filter(part => part.getBoundingClientRect().right > document.documentElement.clientWidth + 1)
    .map(part => part.alt || part.textContent)"""


def check_on_a_phone(page):
    """With every table unfolded, nothing lies beyond the screen, and no type is under 10 px."""
    page.set_viewport_size(PHONE)
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    page.wait_for_function("""() => [...document.querySelectorAll('source')].every(
        source => source.nextElementSibling.currentSrc === source.srcset && source.nextElementSibling.complete)""")
    assert page.evaluate(_CUT_OFF) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    sizes = page.evaluate("[...document.querySelectorAll('td')].map(cell => getComputedStyle(cell).fontSize)")
    assert min(float(size.removesuffix("px")) for size in sizes) >= 12
    for source, scale in page.evaluate("[...document.images].map(i => [i.src.slice(0, 20), i.width / i.naturalWidth])"):
        assert scale * _TYPE_POINTS / 72 * (96 if "svg" in source else _DPI) >= 10


def check_in_print(page):
    """Every cell is printed, folded or not, within the margins of an A4 page."""
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 672, "height": 1000})
    assert page.evaluate("[...document.querySelectorAll('td')].every(cell => cell.checkVisibility())")
    assert page.evaluate(_CUT_OFF) == []
    page.emulate_media(media="screen")
