"""One file a command, with SUMMARY, add_arguments and run. Heavy imports wait until run."""
