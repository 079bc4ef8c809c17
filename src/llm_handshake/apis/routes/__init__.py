"""The route map: which routes exist, judged by their status alone."""
