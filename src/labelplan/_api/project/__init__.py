"""The work of each command on a project's folder."""
