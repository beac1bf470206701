"""What the pilot shows, whatever the prices."""
