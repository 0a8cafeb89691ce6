"""The messages that the labeling app's page would send."""

import numpy as np

import rashowidgets as rw

X, y = rw.datasets.load_boston()
CLASSES = ["low", "high"]


def act(app, action, **payload):
    with app.acting():
        app.card.act(action, **payload)


def answer(app, choice=None, ticket=None):
    row = app.row
    choice = CLASSES.index(y[row]) if choice is None else choice
    act(app, "answer", ticket=app.card.card["ticket"] if ticket is None else ticket, choice=choice)
    return row


def labels(app):
    return app.learner.labels.dropna().to_dict()


def some_labels(n=30):
    return y.where(np.arange(len(y)) % (len(y) // n) == 0)


def choose(app, prompt, *control):
    with app.acting():
        app.prompts.asked[prompt].controls.operate(*control)
    return app.wait()
