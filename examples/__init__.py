"""Small actors that are not orders. Run them with ORDERKEEP_EXTRA_APPS=examples; docs/actors.md explains them."""
