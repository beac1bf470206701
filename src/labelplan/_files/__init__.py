"""Files as bytes, which of them are labelplan's own, and writing so that nothing is lost."""
