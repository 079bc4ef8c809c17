"""HTTP/1.1 and server-sent events. `client` sends requests, and `listener` accepts connections."""
