"""The explorer on 40,000 evaluated models, timed inside a real JupyterLab page."""

import numpy as np

from benchmarks.harness import print_table, sized
from tests.browser.harness import Notebook, open_lab

FIT = f"""
import rashowidgets as rw
X, y = rw.datasets.load_parkinsons()
swag = rw.SwagClassifier(max_size=6, n_candidates={sized(9200, 100)}, alpha=0.1, cv=10).fit(X, y)
"""

# Resolves once a frame has been painted in which the test holds.
WATCH = """(test) => {
  const holds = new Function(`return ${test}`);
  window.painted = new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error(`Never painted: ${test}`)), 15000);
    const stop = () => resolve(performance.now());
    const check = () => holds() ? setTimeout(stop) : requestAnimationFrame(check);
    requestAnimationFrame(check);
  });
}"""
DRAWN = """['.rw-headline', '.rw-chart .rw-axes', '[data-variable]',
  '[aria-label="Matching models"] td', '[aria-label="Chosen model"] td']
  .every((part) => document.querySelector(part))"""
TEXTS = """['.rw-headline', '.rw-network', '.rw-table']
  .map((part) => document.querySelector(part).textContent + document.querySelector(part)
    .querySelector("[data-variable]")?.ariaLabel)"""
REMEMBER = f"""() => {{
  window.before = {TEXTS};
  const start = () => window.began = performance.now();
  addEventListener("pointerup", start, {{ once: true, capture: true }});
}}"""
FRAMES = """() => {
  window.frames_ = [];
  const mine = frames_, note = (time) => mine.push(time) < 2000 && requestAnimationFrame(note);
  requestAnimationFrame(note);
}"""


def time_drawing(lab: Notebook) -> float:
    lab.ask("'explorer' in globals() and explorer.close()")
    lab.clear()
    lab.page.evaluate(WATCH, DRAWN)
    lab.page.evaluate("window.began = performance.now()")
    lab.run("explorer = rw.explore(swag); explorer")
    taken = lab.page.evaluate("async () => await painted - began")
    lab.ask("explorer.cancel()")
    lab.ask("bool(explorer.wait())")
    return float(taken)


def time_brush(lab: Notebook, left: float, top: float, bottom: float) -> tuple[float, int]:
    """Brush from these shares of the chart to its right edge."""
    chart = lab.app.locator(".rw-chart > svg").first
    chart.scroll_into_view_if_needed()
    box = chart.bounding_box()
    mouse = lab.page.mouse
    mouse.move(box["x"] + box["width"] - 14, box["y"] + top * box["height"])
    mouse.down()
    mouse.move(box["x"] + left * box["width"], box["y"] + bottom * box["height"], steps=3)
    lab.page.evaluate(REMEMBER)
    lab.page.evaluate(WATCH, f"{TEXTS}.every((text, at) => text !== before[at])")
    mouse.up()
    taken = lab.page.evaluate("async () => await painted - began")
    lab.page.wait_for_timeout(300)
    return taken, lab.ask("explorer.selection.count")


def frame_times(lab: Notebook, selector: str) -> np.ndarray:
    """The time between frames while an element is dragged."""
    box = lab.app.locator(selector).first.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    lab.page.mouse.move(x, y)
    lab.page.mouse.down()
    lab.page.evaluate(FRAMES)
    for step in range(sized(60, 5)):
        lab.page.mouse.move(x + 40 * np.sin(step / 7), y - 40 + 40 * np.cos(step / 7))
    times = lab.page.evaluate("frames_")
    lab.page.mouse.up()
    return np.diff(times)


def main() -> None:
    with open_lab() as lab:
        lab.run(FIT)
        print(f"{lab.ask('len(swag.evaluated_)'):,} evaluated models\n")
        rows = [("Drawn, the first app of a session", time_drawing(lab), 1000)]
        again = [time_drawing(lab) for _ in range(sized(3, 1))]
        rows.append(("Drawn, median of 3 more", np.median(again), 1000))
        for top in sized([0.8, 0.7, 0.05], [0.05]):
            runs = []
            for left in sized([0.4, 0.55, 0.25, 0.45, 0.3], [0.4]):
                runs.append(time_brush(lab, left, top, 0.87))
                lab.ask("explorer.reset()")
                lab.page.wait_for_timeout(400)
            taken, count = np.median(runs, axis=0)
            rows.append((f"A brush of {count:,.0f} models reaches the other views", taken, 150))
        for name, selector in (("a node", "[data-variable]"), ("the threshold", "[role=slider]")):
            slow = np.quantile(frame_times(lab, selector), 0.95)
            rows.append((f"A frame while dragging {name}, 95th percentile", slow, 33))
    print_table(["Job", "ms", "Target, ms"], rows)


if __name__ == "__main__":
    main()
