"""The forecast of what picking items gains."""
