"""The shapes of additive models."""
