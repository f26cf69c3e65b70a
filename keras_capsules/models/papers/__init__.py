"""The papers' models, one builder a file."""
