"""What every remote service needs: an address, secrets, an HTTP client and sorted failures."""
