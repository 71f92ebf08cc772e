"""The predicates of the rules that are learned from outcomes. `registry.py` lists them."""
