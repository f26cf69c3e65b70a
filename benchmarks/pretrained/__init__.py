"""Choosing, publishing and describing the pretrained models."""
