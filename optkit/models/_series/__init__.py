"""Time series: reading one, showing a forecast, and the recursions that the fitted models share."""
