"""Readers of documents, and the judge with its memory."""
