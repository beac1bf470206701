"""Every option, declared once, and how its value is read."""
