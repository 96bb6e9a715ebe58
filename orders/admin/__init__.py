"""The back office. `site.py` is its frame, and `registry.py` lists its pages."""
