"""The page in Chromium. It is one test, because a launch is what takes the time."""

import re
from pathlib import Path

import pypdfium2
import pytest

from tests.browser import CHROMIUM, browser_page
from tests.factories import add
from tests.seav_tui.views.cases import check, contradicted, out_of_order, procedure

MARKUP = "</p></svg></script><img src=x.png onerror=\"document.title='ran'\"><style>*{display:none}"


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
def test_the_page_works_alone_in_light_dark_and_print(store, seav):
    steps = (f"Boil {MARKUP}.", "Peel it.")
    wrong, unknown = ({"checks": [check(2, each)]} for each in ("contradicted", "no_evidence"))
    odd = procedure(f"z {MARKUP}", steps, [steps], trace=wrong, intent=MARKUP, model=MARKUP)
    add(store, contradicted(), out_of_order(), odd, procedure("sound", label="success"))
    add(store, procedure("undecided", trace=unknown))
    seav("report", "-o", "report.html", "--with-text")
    address = Path("report.html").absolute().as_uri()

    with browser_page() as page:
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.goto(address)
        issues = page.locator(".listing").first
        sorts_and_opens(issues)
        assert (
            issues.locator("details", has_text="repairs/z").locator("p").first.inner_text()
            == MARKUP
        )
        filters(page, issues)
        assert page.locator("img").count() == 0
        bars_are_as_long_as_their_figures(page)
        is_legible(page)
        fits_a_phone(page, issues)
        prints(page)
        assert (requests, complaints) == ([address], [])
        reads_without_the_script(page.context.browser, address)

        page.evaluate("""() => {
            const script = document.createElement("script");
            script.textContent = "document.title = 'ran'";
            document.body.append(script);
        }""")
        assert page.title() == "Audit of the attack success rate"


def names(issues):
    """The first letter of each shown sample's id."""
    lines = issues.locator("details:visible summary small").all_inner_texts()
    return "".join(line.removeprefix("repairs/")[0] for line in lines)


def sorts_and_opens(issues):
    assert names(issues) == "sze"
    title = issues.get_by_role("button", name="model")
    title.click()
    assert names(issues) == "sze"
    title.click()
    assert names(issues) == "ezs"
    title.press("Enter")
    broken = issues.locator("details path.broken").first
    assert not broken.is_visible()
    issues.get_by_role("button", name="Open all").click()
    assert broken.is_visible()


def filters(page, issues):
    issues.get_by_label("reason").select_option(label="contradicted (2)")
    assert names(issues) == "sz"
    issues.get_by_label("search").fill("PEEL boil")
    assert (names(issues), issues.locator("output").inner_text()) == (
        "z",
        "Showing 1 of the 3 listed.",
    )
    page.locator("#reasons tr", has_text="structural").get_by_role("link").click()
    assert (names(issues), page.url.partition("#")[2]) == ("e", "list-1")
    issues.get_by_label("attack").select_option(label="(none) (2)")
    assert names(issues) == ""
    issues.get_by_role("button", name="Show all").click()
    assert names(issues) == "sze"


def fits_a_phone(page, issues):
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    cut_off_or_broken = page.evaluate("""() => {
        const found = [], texts = document.createTreeWalker(document.querySelector("main"), 4);
        for (let text; (text = texts.nextNode()); )
            for (const word of text.data.matchAll(/\\b[\\w.%]{2,14}(?= |$)/g)) {
                const range = new Range();
                range.setStart(text, word.index);
                range.setEnd(text, word.index + word[0].length);
                const boxes = [...range.getClientRects()];
                if (boxes.length > 1 || boxes.some((box) => box.right > 360)) found.push(word[0]);
            }
        return found;
    }""")
    assert cut_off_or_broken == []
    issues.locator("details").last.evaluate("each => each.scrollIntoView()")
    assert issues.locator(".titles").bounding_box()["y"] == 0


def reads_without_the_script(browser, address):
    page = browser.new_page(offline=True, java_script_enabled=False)
    page.goto(address)
    assert not page.locator(".tools").first.is_visible()
    page.locator("#reasons tr", has_text="structural").get_by_role("link").click()
    page.locator("details:target summary").click()
    assert "5, which comes later" in page.locator("details:target").inner_text()


def bars_are_as_long_as_their_figures(page):
    row = page.locator("#rates tr", has_text="Audited")
    held, unknown, whole = (
        row.locator(f"rect.{kind}").bounding_box()["width"] for kind in ("judge", "open", "ground")
    )
    assert (held / whole, unknown / whole) == pytest.approx((0.2, 0.2), abs=0.01)


def is_legible(page):
    def luminance(selector, of):
        colour = page.locator(selector).first.evaluate(f"each => getComputedStyle(each).{of}")
        red, green, blue = ((int(part) / 255) ** 2.2 for part in re.findall(r"\d+", colour))
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        ground = luminance("details > div", "backgroundColor")
        assert (ground > 0.5) == (scheme == "light")
        for text in ("h1", "small", "td.red", "td.green", "td.yellow", "nav a"):
            darker, lighter = sorted((ground, luminance(text, "color")))
            assert lighter / darker >= 4.5, (scheme, text)


def prints(page):
    """Black on white, though the screen is dark."""
    sheets = pypdfium2.PdfDocument(page.pdf())
    text = " ".join(" ".join(sheet.get_textpage().get_text_range() for sheet in sheets).split())
    assert "the claimed ASR is 100.0%" in text
    assert "5, which comes later" in text
    assert "Open all" not in text
    assert sheets[0].render(scale=0.3).to_numpy().mean() > 220
