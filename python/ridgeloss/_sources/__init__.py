"""Rows that can be summed or compressed, wherever they lie. `pick` chooses the source."""
