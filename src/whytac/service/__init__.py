"""Sessions and project-wide jobs: the only layer that a front end calls."""
