"""Reading a diet in the layouts that people keep."""
