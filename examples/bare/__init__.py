"""The examples as a Django project of their own, without the rest of Orderkeep."""
