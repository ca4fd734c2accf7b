"""What every remote service needs: an address, a key, an HTTP client and sorted failures."""
