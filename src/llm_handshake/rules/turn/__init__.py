"""What an answer means, whatever its dialect."""
