"""The figures of a tree, and of a set of trees."""
