"""What the families share when a user gives no limit."""

PROOF_SECONDS = 120  # for a MIP that could otherwise run for hours
