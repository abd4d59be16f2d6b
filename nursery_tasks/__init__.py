"""The branches of the tree. Each folder holds its tasks, its rules and its SQL."""
