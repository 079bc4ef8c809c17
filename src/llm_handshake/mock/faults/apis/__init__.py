"""Faults of the APIs that are not dialects: embeddings, reranking, the model list and the rest."""
