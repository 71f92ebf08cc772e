"""Describing a step at a goal, and scoring it by the policy."""
