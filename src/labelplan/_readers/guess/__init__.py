"""Which role each column or question plays."""
