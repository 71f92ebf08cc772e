"""The documented limits. An item that exceeds one is rejected or skipped; the others proceed."""

MAX_FILE_BYTES = 16 * 2**20
MAX_STATE_NODES = 50_000
MAX_TERM_DEPTH = 2_000
MAX_HYPOTHESES = 1_000
MAX_TACTIC_NESTING = 100

# Timeouts in seconds: for one sentence of the user's file, and for one candidate tactic.
SENTENCE_TIMEOUT = 60.0
TACTIC_TIMEOUT = 0.25
# For the tactic that the user passes to `why`.
REQUESTED_TACTIC_TIMEOUT = 5.0

MAX_RULE_LITERALS = 64
MAX_RULE_VARIABLES = 16
# The matcher tries at most this many nodes for one pattern on one state, then reports no match.
MAX_MATCH_STEPS = 200_000

# The decompressed size of a stored corpus or model.
MAX_ARCHIVE_BYTES = 8 * 2**30
