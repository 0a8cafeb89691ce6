"""The parts of `ModelSet` that make no other set: its members, predictions and counts."""
