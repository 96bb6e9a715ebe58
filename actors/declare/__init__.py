"""What a developer declares: messages, effects, handlers, machines, children and projections."""
