"""The layer around every judge and evidence source: cache, retries, pacing, caps and trace."""
