"""Choosing the rows to ask: the pool, the committee's refits, and the order of the queries."""
