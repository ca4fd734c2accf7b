"""Times the real `seav` command against a loopback judge, beside a floor or a peer."""
