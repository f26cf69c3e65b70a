"""What turns feature maps into scores, and class capsules into drawings."""
