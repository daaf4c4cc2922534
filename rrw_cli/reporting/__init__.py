"""The report for managers: figures that follow the public threshold, as one HTML page."""
