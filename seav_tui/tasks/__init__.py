"""One function for each task, for the commands, the explorer and the API. No Click or Textual."""
