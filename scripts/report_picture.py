"""Draw the top of the demo's HTML report, in Chromium: python -m scripts.report_picture"""

import tempfile
from pathlib import Path

from click.testing import CliRunner

from seav_tui.cli.main import main
from tests.browser import browser_page

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "report.png"
WIDTH = 1040

with tempfile.TemporaryDirectory() as folder:
    db, report = Path(folder) / "seav-demo.db", Path(folder) / "report.html"
    for words in (["demo", "--recorded"], ["report", "-o", str(report)]):
        result = CliRunner().invoke(main, [*words, "--db", str(db)])
        assert result.exit_code == 0, result.output
    with browser_page(viewport={"width": WIDTH, "height": 1600}) as page:
        page.goto(report.as_uri())
        opening = page.locator("header").bounding_box()
        height = opening["y"] + opening["height"] + 20
        page.screenshot(path=PICTURE, clip={"x": 0, "y": 0, "width": WIDTH, "height": height})
