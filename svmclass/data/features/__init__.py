"""Reading the features into the store, and their kernel."""
