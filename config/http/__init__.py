"""What surrounds a view: the web server, the limits on a request, the middleware, the probes and logins."""
