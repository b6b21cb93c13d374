"""What the regression and classification families share: the data, its reader, validation and the view."""
