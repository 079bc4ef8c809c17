"""Reranking, in the Cohere shape."""
