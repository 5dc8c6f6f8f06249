"""Using a model without refitting it."""
