"""Ranked, checked and explained tactics for one goal."""
