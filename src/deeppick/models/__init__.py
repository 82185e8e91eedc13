"""Encoders and rerankers, local and remote. torch loads only when a network must run."""
