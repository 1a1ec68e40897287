"""How the HTML page grows from 1,000 steps to 10,000: python benchmarks/page.py

Times are CPU seconds. In the browser they are its main thread's, until the next frame is drawn.
"""

import sys
import tempfile
from pathlib import Path
from time import process_time

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from rundebug.core.render.html import render
from rundebug.core.render.report import Report
from support.browser import chromium
from support.pages import citing, long_run

DRAWN = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def measure(browser, count, turn_length, path):
    run = long_run(count, turn_length)
    started = process_time()
    path.write_text(
        render(Report(run, citing(run, (count - 10, "compiling unit 7")))), encoding="utf-8"
    )
    seconds = {"write": process_time() - started}
    page = browser.new_page()
    meter = page.context.new_cdp_session(page)
    meter.send("Performance.enable")
    for name, action in actions(page, path).items():
        started = 0 if name == "open" else thread_time(meter)  # a page opens in a new process
        action()
        page.evaluate(DRAWN)
        seconds[name] = thread_time(meter) - started
    page.close()
    return seconds


def thread_time(meter):
    metrics = meter.send("Performance.getMetrics")["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")


def actions(page, path):
    return {
        "open": lambda: page.goto(path.as_uri()),
        "follow a citation": lambda: page.evaluate("document.querySelector('.citation').click()"),
        "step": lambda: page.keyboard.press("k"),
        "search": lambda: (page.keyboard.press("/"), page.keyboard.insert_text("part-77")),
        "show all": lambda: page.keyboard.press("Escape"),
        "unfold all": lambda: page.evaluate("document.getElementById('unfold').click()"),
    }


def main():
    with chromium() as browser, tempfile.TemporaryDirectory() as folder:
        for shape, turn_length in {"one turn": 10**6, "turns of 10 steps": 10}.items():
            path = Path(folder, "report.html")
            small, large = (measure(browser, n, turn_length, path) for n in (1000, 10_000))
            print(f"{shape}: 1,000 steps, 10,000 steps ({path.stat().st_size / 1e6:.1f} MB), ratio")
            for name in small:
                ratio = large[name] / small[name]
                print(f"  {name:18} {small[name]:6.2f} s {large[name]:6.2f} s {ratio:6.1f}")


if __name__ == "__main__":
    main()
