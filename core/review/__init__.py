"""A model as second reader: the prompt that it is given, and the checks on its answer."""
