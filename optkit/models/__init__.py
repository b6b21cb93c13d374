"""The built-in families, one file each. A name that starts with an underscore holds what some of them share."""
