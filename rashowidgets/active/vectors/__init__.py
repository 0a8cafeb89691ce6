"""Rows as vectors: their words, meaning and pictures, and which rows are neighbors."""
