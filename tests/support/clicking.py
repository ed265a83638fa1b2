"""What a participant does in a real browser. `view` is a page, or the frame of a HIT."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

expect.set_options(timeout=20_000)


def press(view, name):
    view.get_by_role("button", name=name, exact=True).click()


def start_trial(view):
    press(view, "I agree to take part")
    press(view, "Start the task")
    expect(view.locator("#saved")).to_have_text("Saved")


def label(view, position, topic):
    view.locator(".document").nth(position).get_by_role("button", name=topic).click()


def type_word(view, topic, word):
    view.get_by_label(f"Type a word for {topic}").fill(word)
    view.get_by_label(f"Type a word for {topic}").press("Enter")


def submit(view):
    """Returns when the next round is there."""
    view.locator(".document").first.evaluate("card => card.classList.add('old')")
    press(view, "Submit and get more")
    expect(view.locator(".old")).to_have_count(0)


def saved(view):
    expect(view.locator("#saved")).to_have_text("Saved")


def set_hidden(page, hidden):
    """A headless browser never hides a tab itself."""
    page.evaluate(
        """hidden => {
            Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
            document.dispatchEvent(new Event("visibilitychange"));
        }""",
        hidden,
    )


def pass_time(site, seconds, *pages):
    """On the server's clock and on these pages', whose timers go on as they were."""
    site.ahead += seconds
    for page in pages:
        page.evaluate(
            "ms => { const now = performance.now.bind(performance); performance.now = () => now() + ms }",
            1000 * seconds,
        )


def block_storage(context):
    """As a browser does that is set to keep no cookies or site data."""
    context.add_init_script(
        """for (const name of ["localStorage", "sessionStorage"]) {
            Object.defineProperty(window, name, { get() { throw new DOMException("Denied", "SecurityError") } });
        }
        Object.defineProperty(document, "cookie", { get: () => "", set() {} });"""
    )


def run_out_the_clock(view, site):
    """Puts the server's clock past the deadline, and has the page ask it the time."""
    saved(view)
    left = [int(part) for part in view.locator("#timer").inner_text().split(":")]
    site.ahead += 60 * left[0] + left[1]
    view.locator("body").evaluate("() => dispatchEvent(new Event('online'))")


def read_code(view):
    press(view, "Continue to your code")
    return view.locator("#code").inner_text()


def serious_findings(page, within=None):
    """Of axe, the accessibility checker."""
    violations = Axe().run(page, context=within).response["violations"]
    return [(v["id"], v["nodes"][0]["html"]) for v in violations if v["impact"] in ("serious", "critical")]
