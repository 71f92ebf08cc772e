"""Labelling steps by running them in Coq, and learning the policy from those labels."""
