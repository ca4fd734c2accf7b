"""ORD SENSE for any data: the same steps in their own order, a valid one and a broken one."""
