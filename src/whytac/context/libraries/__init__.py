"""The proofs of installed libraries as precedents, recorded in the background and cached."""
