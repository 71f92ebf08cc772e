"""Move generators. `registry.py` lists them."""
