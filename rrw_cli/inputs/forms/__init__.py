"""One reader for each value of `InputOptions.form`, and for baskets held in memory."""
