"""How a reply travels: the connection, the syntax of its body, and its timing."""
