"""The papers' tables and claims, beside the stored runs."""
