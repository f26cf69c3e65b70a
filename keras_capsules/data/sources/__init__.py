"""Where labelled images come from. `choice` picks the source that a name or a path means."""
