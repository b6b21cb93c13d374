"""Problems and solutions as plain arrays, and the checker that trusts no solver."""
