"""Several parsed files to one pilot."""
