"""The errors of models that are trained from scratch."""
