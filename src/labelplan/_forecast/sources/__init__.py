"""The forecast across named sources, and for labels as the goal."""
