"""A project: a folder of settings and rounds, and what they add up to."""
