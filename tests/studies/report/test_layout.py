"""The report in a browser."""

import shutil
import subprocess

import pytest
from playwright.sync_api import sync_playwright

from evosteer.studies.outputs.report.writing import write_report
from evosteer.studies.progress import Progress
from tests.studies.report import studies
from tests.studies.report.studies import tables
from tests.support import run, study

FAULTS = """() => {
  const faults = [];
  document.querySelectorAll("details").forEach(part => part.open = true);
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page is too wide");
  for (const figure of document.querySelectorAll("figure")) {
    for (const inner of figure.querySelectorAll(".scroll"))
      if (inner.scrollWidth > inner.clientWidth + 1) faults.push(`${figure.id} is too wide`);
    if (!figure.querySelector("td, [clip-path], [id^=line2d]")) faults.push(`${figure.id} is empty`);
  }
  for (const svg of document.querySelectorAll("svg")) {
    const figure = svg.closest("figure");
    const frame = svg.getBoundingClientRect();
    const texts = [...svg.querySelectorAll("text")].map(text => [text.textContent, text.getBoundingClientRect()]);
    texts.forEach(([text, a], k) => {
      const beyond = [frame.left - a.left, a.right - frame.right, frame.top - a.top, a.bottom - frame.bottom];
      if (Math.max(...beyond) > 1) faults.push(`${figure.id}: "${text}" is cut off`);
      for (const [other, b] of texts.slice(k + 1)) {
        const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
        const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
        if (across > 0 && down > 3) faults.push(`${figure.id}: "${text}" overlaps "${other}"`);
      }
    });
  }
  return faults;
}"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "make", [studies.twenty_five, studies.full_of_markup, studies.invariance, studies.with_an_import]
)
def test_nothing_overlaps_is_cut_off_or_is_fetched(make):
    address, requests = write_report(make(), Progress(quiet=True)).as_uri(), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        assert page.evaluate(FAULTS) == []
    assert requests == [address]


@pytest.mark.slow
def test_printing_keeps_every_column_and_every_folded_table():
    controllers = {"constant": {"vary": {"value": [0.01 * k for k in range(1, 9)]}}, "uniform": {}}
    problems = {"functions": "1-24", "dimensions": 2}
    results = run(study(budget=300, target=30, problems=problems, controllers=controllers)).results
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(write_report(results, Progress(quiet=True)).as_uri())
        page.pdf(path="printed.pdf", format="A4", margin=dict.fromkeys(["top", "bottom", "left", "right"], "1cm"))
    text = subprocess.run(["pdftotext", "-layout", "printed.pdf", "-"], capture_output=True, text=True).stdout
    lines = [" ".join(line.replace("−", "-").split()) + " " for line in text.splitlines()]
    assert len(tables(results)["ert-2d"].headings) > 20
    for table in tables(results).values():
        if set(table.headings[-2:]) <= table.formats.keys():
            endings = [" ".join(["", *row[-2:], ""]) for row in table.rows()]
            assert all(any(line.endswith(ending) for line in lines) for ending in endings), table.name
    assert "Volatility" in text
