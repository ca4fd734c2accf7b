"""One sample, stage by stage."""
