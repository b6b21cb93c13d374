"""Problems whose rows, one or a few for each data point, are tied together only by a few columns."""
