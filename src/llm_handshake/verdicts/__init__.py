"""What findings mean for an application."""
