"""Each agent's own way to read a reply. Every rule in here was seen in the real program."""
