"""How fast the layers, models, exports and commands are."""
