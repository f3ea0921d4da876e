"""From stored work to stored grades: the kit in force, the queue of runs, and scoring."""
