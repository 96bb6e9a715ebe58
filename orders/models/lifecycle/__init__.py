"""Parts of the lifecycle that `Order` inherits, each an abstract model with the handlers of one subject."""
