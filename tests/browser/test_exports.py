"""The buttons beside the chosen model."""

import rashowidgets as rw

OPEN = """
import rashowidgets as rw
X, y = rw.datasets.load_boston()
swag = rw.SwagClassifier(max_size=3, cv=3).fit(X[::2], y[::2])
app = rw.explore(swag, test=(X[1::2], y[1::2]))
app.model = swag.library_[3]
app
"""


def test_each_button_downloads_the_chosen_model(lab):
    def download(label):
        with lab.page.expect_download(timeout=120_000) as started:
            lab.app.get_by_role("button", name=label, exact=True).click()
        return started.value.path()

    lab.run(OPEN)
    assert list(rw.load(download("File")).variables) == lab.ask("list(app.model.variables)")
    assert download("Python").read_text("utf-8") == lab.ask("app.model.to_python()")
    lab.app.locator(".rw-exports select").select_option("DuckDB")
    assert download("SQL").read_text("utf-8") == lab.ask("app.model.to_sql('your_table', 'duckdb')")
    assert "Measured on 253 held-out rows" in download("Card").read_text("utf-8")
    lab.run("app.close()")
