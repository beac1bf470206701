"""The records that every layer shares, and safe writing."""
