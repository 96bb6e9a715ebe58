"""The one write path. `path` runs a batch's transaction; `slots` locks and loads, `batch` decides, `save` writes."""
