"""Whether the odd one among its peers is found, and only that one."""
