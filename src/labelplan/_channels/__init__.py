"""The live channels: a Label Studio server, and labelplan's own page."""
