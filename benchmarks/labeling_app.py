"""From a key press to the next row painted, in JupyterLab and Chromium. The target is 150 ms.

The page takes the time, from the key event's own stamp to just after the frame that holds the new
row. The label is on disk by then. Refits and the other views run as they do for a user.
"""

import numpy as np

from benchmarks.harness import print_table, sized
from tests.browser.harness import Notebook, open_lab

KEYS = sized(25, 2)

SETUP = """
import numpy as np, pandas as pd, rashowidgets as rw

def table(rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 12)).round(3)).add_prefix("x")
    for name in "abc":
        X[name] = rng.choice(["north", "south", "east", "west"], rows)
    return X, ((X["x0"] + X["x1"] * (X["a"] == "east") + rng.normal(0, 0.4, rows)) > 0).astype(int)

def start(X, y, known, render=None):
    given = y.where(np.arange(len(y)) < known)
    return rw.label(X, sorted(y.unique().tolist()), render, y=given).wait()

def pixels(row):
    return row.to_numpy().reshape(8, 8)

def figure(row):
    from matplotlib.figure import Figure
    ax = Figure((2.5, 2.5)).subplots()
    ax.imshow(pixels(row))
    return ax
"""

# The case, its table, the arguments of start, and the milliseconds spent looking at each row.
CASES = [
    ("5,000 x 15, 20 labels so far", "table(5_000)", "20", 250),
    ("5,000 x 15, 500 labels so far", "table(5_000)", "500", 250),
    ("The same, each key as soon as the row shows", "table(5_001)", "499", 0),
    ("Digits, as pixels", "rw.datasets.load_digits()", "50, pixels", 250),
    ("Digits, as matplotlib figures", "rw.datasets.load_digits()", "50, figure", 250),
    ("1,000,000 x 15, 100 labels so far", "table(1_000_000)", "100", 250),
]

STOPWATCH = """(card) => {
  let pressed, finish;
  card.closest(".rw-app").parentElement.addEventListener("keydown", (event) => {
    pressed = event.timeStamp;
    window.lap = new Promise((resolve) => { finish = resolve; });
  }, true);
  // The row is swapped in a frame callback, and a message posted there arrives after the paint.
  const channel = new MessageChannel();
  channel.port1.onmessage = () => finish([performance.now() - pressed, card.dataset.row]);
  new MutationObserver(() => channel.port2.postMessage(0))
    .observe(card, { attributeFilter: ["data-ticket"] });
}"""


def run_case(lab: Notebook, number: int, name: str, data: str, start: str, look: int) -> list:
    folder = f"import os; os.makedirs('{number}'); os.chdir('{number}')"
    lab.run(f"{folder}\nX, y = {data}\napp = start(X, y, {start})\napp")
    lab.settle()
    card = lab.app.locator(".rw-card")
    card.locator(".rw-stage").click()
    card.evaluate(STOPWATCH)
    truth, before = lab.ask("''.join(map(str, y))"), lab.ask("app.learner.counts['labeled']")
    row, laps = card.get_attribute("data-row"), []
    for pause in np.random.default_rng(0).uniform(0.4, 1.6, KEYS) * look:
        lab.page.wait_for_timeout(pause)
        lab.page.keyboard.press(truth[int(row)])
        lap, row = lab.page.evaluate("window.lap")
        laps.append(lap)
    assert lab.ask("app.learner.counts['labeled']") == before + KEYS
    lab.run("app.wait().close(); os.chdir('..')")
    lab.clear()
    return [name, *np.quantile(laps, [0.5, 0.95, 1]).round().astype(int).tolist()]


def main() -> None:
    with open_lab() as lab:
        lab.run(SETUP)
        rows = (run_case(lab, number, *case) for number, case in enumerate(sized(CASES, CASES[:1])))
        print_table(["Case", "Median, ms", "95th percentile", "Slowest"], rows)


if __name__ == "__main__":
    main()
