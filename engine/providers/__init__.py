"""The services that answer: judges, evidence sources, and what their transports share."""
