"""From options and a pilot to a job: all that a plan, a replay, a round or a merge needs."""
