"""What the families with uncertain data share."""
