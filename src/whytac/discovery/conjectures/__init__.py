"""Finding statements that pass the tests, and that would advance a goal."""
