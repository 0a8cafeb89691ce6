"""The Boston rows, in two halves."""

import rashowidgets as rw

X, Y = rw.datasets.load_boston()
TRAIN, TEST = (X[::2], Y[::2]), (X[1::2], Y[1::2])
