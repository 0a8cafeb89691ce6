import shutil
from collections import UserDict
from contextlib import chdir

import nbformat
import pytest

import rashowidgets as rw
from rashowidgets import cli

AWKWARD = "it's \"{x}\"\\n'); 1/0; ('"


@pytest.fixture
def served(monkeypatch, tmp_path):
    """The notebooks that the command would serve."""
    notebooks = UserDict()

    def serve(module, arguments, folder, options):
        notebooks.update({p.name: p.read_text() for p in folder.glob("*.ipynb")})
        notebooks.folder, notebooks.arguments = folder, arguments
        return 0

    monkeypatch.setattr(cli, "_serve", serve)
    monkeypatch.chdir(tmp_path)
    return notebooks


def test_names_stay_text_in_the_generated_notebook(served, tmp_path, monkeypatch):
    path = tmp_path / "a'); print(\n('.csv"
    path.write_text(f"x\t{AWKWARD}\n1\ta\n2\tb\n")
    assert cli.main(["explore", str(path), "--target", AWKWARD]) == 0
    calls = []
    monkeypatch.setattr(
        rw, "explore", lambda file, target, **_: calls.append(file.read().table[target].tolist())
    )
    notebook = nbformat.reads(*served.values(), as_version=4)
    nbformat.validate(notebook)
    exec(notebook.cells[0].source, {})
    assert calls == [["a", "b"]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["explore", "absent.csv"], "absent.csv"),
        (["explore", "a.csv", "--target", "z"], "no column 'z'. The file has 'x', 'y'"),
        (["explore", "a.csv", "--weights", "w"], "no column 'w'"),
        (["explore", "a.csv", "--header", "9"], "--header 9 is past the end"),
        (["explore", "a.csv", "--encoding", "x"], "Give another --encoding, or save"),
        (["label", "a.csv", "--classes", "a"], "two or more"),
        (["label", "a.csv", "--classes", "a,b", "--id", "y"], "repeats 'a'"),
        (["label", "a.csv", "--classes", "c,d", "--start-from", "y"], "not in classes"),
    ],
)
def test_mistakes_are_reported_in_the_terminal(served, tmp_path, capsys, arguments, cause):
    (tmp_path / "a.csv").write_text("x,y\n1,a\n2,b\n3,a\n")
    assert cli.main(arguments) == 2
    assert cause in capsys.readouterr().err
    assert not served


@pytest.fixture
def label(served, tmp_path, monkeypatch):
    """Run the command in a folder, and give what its page would show."""
    apps = []
    (tmp_path / "data").mkdir()
    rows = (f"{n},{'tbd' if n == 3 else n * n / 8},{'-1' * (n == 2)}" for n in range(30))
    (tmp_path / "data/a.csv").write_text("\n".join(["n,x,sign", *rows]))

    def label(folder, *arguments):
        (tmp_path / folder).mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / folder)
        assert cli.main(["label", "../data/a.csv", *arguments]) == 0
        served.folder.mkdir()  # It lasts as long as the server.
        *setup, last = nbformat.reads(*served.values(), as_version=4).cells[0].source.split("\n")
        exec("\n".join(setup), variables := {})
        apps.append(eval(last, variables).wait())
        shutil.rmtree(served.folder)
        return apps[-1]

    yield label
    for app in apps:
        app.close()


def test_labels_are_found_from_any_folder(label, tmp_path):
    options = "--classes", "-1,0,1", "--question", "-1 if it fell?"
    first = label("one", *options, "--who", "first", "--start-from", "sign").learner
    first.teach(0, "1")
    second = label("two", *options).learner
    assert second.path.parent == tmp_path / "data/rashowidgets-labels"
    assert (second.question, second.labels.dropna().to_dict()) == (options[-1], {0: "1", 2: "-1"})
    assert (set(second.history["who"]), second.table.schema.names) == ({"first"}, ("x",))


@pytest.mark.filterwarnings("ignore::rashowidgets.runtime.notices.Notice")
def test_labels_in_a_working_folder_are_found_from_others_once_it_was_used(label, tmp_path):
    (tmp_path / "one").mkdir()
    with chdir("one"):
        rw.ActiveLearner(rw.read_table("../data/a.csv"), ["a", "b"]).teach(0, "a")
    for folder in ("one", "two"):
        assert label(folder, "--classes", "a,b").learner.counts["labeled"] == 1


def test_advice_in_the_terminal_names_a_flag_that_works(served, tmp_path, capsys):
    (tmp_path / "a.csv").write_text("5.1,a\n4.9,b\n6.2,a\n5.5,b\n")
    assert cli.main(["explore", "a.csv"]) == 0
    flag = capsys.readouterr().err.strip(".\n").rpartition(" with ")[2]
    assert cli.main(["explore", "a.csv", *flag.split(), "--target", "a"]) == 0


def test_an_ambiguous_file_is_settled_on_the_page_once_for_all_tabs(served, tmp_path, capsys):
    (tmp_path / "a.csv").write_text("day,n\n01/02/2024,5\n03/04/2024,7\n05/06/2024,1\nTotal,13\n")
    assert cli.main(["label", "a.csv", "--classes", "a,b"]) == 0
    assert "with --dayfirst or --no-dayfirst." in capsys.readouterr().err
    arguments = "label", "a.csv", {}, {"classes": ["a", "b"]}, str(tmp_path / "choices")
    first = cli.page(*arguments)
    first.preview.answers.children[1].children[1].operate("choose")
    assert "Total" in first.wait().preview.notices.warnings[0]
    first.buttons.operate("start")
    second = cli.page(*arguments) if first.learner else None
    for page in (first, second):
        assert page.learner.frame["day"].dt.month.tolist() == [1, 3, 5]
        page.close()


def test_a_page_whose_file_is_gone_says_so_in_a_line(tmp_path):
    page = cli.page("label", "absent.csv", {}, {}, str(tmp_path / "choices"))
    assert "absent.csv" in page.header.problem
    page.close()


def test_demo_keeps_the_users_edits(served, tmp_path):
    cli.main(["demo"])
    assert "SwagClassifier" in served["02-swag.ipynb"]
    assert served.arguments[-1].endswith(f"/{min(served)}")
    (tmp_path / "rashowidgets-demo/02-swag.ipynb").write_text("edited")
    cli.main(["demo"])
    assert served["02-swag.ipynb"] == "edited"
