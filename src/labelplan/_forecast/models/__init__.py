"""The forecast for the user's own model, from a stand-in and a few of its scores."""
