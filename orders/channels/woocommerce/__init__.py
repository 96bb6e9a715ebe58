"""WooCommerce, through version 3 of its REST API."""
